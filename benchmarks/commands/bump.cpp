// Each path takes turns with the others, and is compared with the standard buffer of the same round. That one gets its
// best case: memory that it need not ask for, and calls that the compiler can inline.

#include <array>
#include <functional>
#include <memory_resource>
#include <tally/bump.hpp>

#include "commands/commands.h"
#include "harness/turns.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

constexpr std::size_t kBatchesPerTurn = 200;
constexpr std::size_t kBlocksPerBatch = 4096;
constexpr std::size_t kBlockBytes = 32;

struct Link {
  const Link* previous;
};

struct StandardBuffer final : std::pmr::monotonic_buffer_resource {
  using monotonic_buffer_resource::monotonic_buffer_resource;
};

// The allocator's state goes through memory between blocks, as it does between the calls of a real program.
[[gnu::always_inline]] inline const Link* chain(void* block, const Link* previous) {
  if (block == nullptr) fail("a bump allocator ran out of memory");
  const Link* link = new (block) Link{previous};
  asm volatile("" : : "r"(link) : "memory");
  return link;
}

// `free_all` is given the newest block.
template <class Allocate, class FreeAll>
std::function<void()> batch(Allocate allocate, FreeAll free_all) {
  return [=] {
    const Allocate in_registers = allocate;
    const Link* newest = nullptr;
    for (std::size_t i = 0; i < kBlocksPerBatch; i++) newest = chain(in_registers(), newest);
    free_all(newest);
  };
}

// Hides a resource's type, as a container does.
std::pmr::memory_resource* opaque(std::pmr::memory_resource* resource) {
  asm("" : "+r"(resource));
  return resource;
}

struct Path {
  const char* name;
  std::size_t baseline;
  std::function<void()> run_batch;
};

}  // namespace

int measure_bump(const Plan& plan) {
  Heap heap;
  Arena arena(heap);
  FrameStack stack(heap, kBlocksPerBatch);
  if (!arena || !stack) fail(last_error());
  std::vector<std::byte> storage(kBlocksPerBatch * kBlockBytes);
  StandardBuffer buffer(storage.data(), storage.size());
  tally_frames* frames = stack.get();

  const auto release = [&](const Link*) { buffer.release(); };
  const auto reset = [&](const Link*) { arena.reset(); };
  const auto push = [frames] { return tally_frames_push(frames, kBlockBytes); };
  const auto through = [](std::pmr::memory_resource* resource) {
    return [resource = opaque(resource)] { return resource->allocate(kBlockBytes, 8); };
  };
  std::array paths = {
      Path{"monotonic_buffer_resource, inlined", 0, batch([&] { return buffer.allocate(kBlockBytes, 8); }, release)},
      Path{"tally_arena_alloc", 0, batch([raw = arena.get()] { return tally_arena_alloc(raw, kBlockBytes); }, reset)},
      Path{"tally_frames_push, one rewind", 0,
           batch(push, [frames, empty = stack.mark()](const Link*) { tally_frames_rewind(frames, empty); })},
      Path{"tally_frames_push and _pop", 0,
           batch(push,
                 [frames](const Link* link) {
                   while (link != nullptr) tally_frames_pop(frames, std::exchange(link, link->previous));
                 })},
      Path{"monotonic_buffer_resource, virtual", 4, batch(through(&buffer), release)},
      Path{"tally::Arena, virtual", 4, batch(through(&arena), reset)}};

  const std::size_t batches = scaled(kBatchesPerTurn, plan.scale);
  const auto times = take_turns(paths.size(), plan.runs, [&](std::size_t index) {
    const double nanoseconds = nanoseconds_of([&] {
      for (std::size_t i = 0; i < batches; i++) paths[index].run_batch();
    });
    return nanoseconds / static_cast<double>(batches * kBlocksPerBatch);
  });
  for (const tally_space space : {TALLY_SPACE_COMPILER, TALLY_SPACE_FRAMES}) {
    if (heap.stats(space).freed_objects != 2 * batches * kBlocksPerBatch * plan.runs)
      fail("the books lost some blocks");
  }

  std::vector<Row> rows = {{"path", "median ns", "min ns", "speed"}};
  for (std::size_t i = 0; i < paths.size(); i++) {
    rows.push_back({paths[i].name, number(median(times[i]), 2), number(minimum(times[i]), 2),
                    multiple(median(paired_ratios(times[paths[i].baseline], times[i])))});
  }
  print_table(rows, 1, plan.style);
  return 0;
}

}  // namespace tally::bench
