// Each path takes turns with the others, and is compared with the standard buffer of the same round. That one gets its
// best case: memory that it need not ask for, and calls that the compiler can inline.

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <functional>
#include <memory_resource>
#include <tally/bump.hpp>

#include "commands/commands.h"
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
  std::vector<double> nanoseconds = {};
};

}  // namespace

int measure_bump(double scale, unsigned runs, TableStyle style) {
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

  const std::size_t batches = scaled(kBatchesPerTurn, scale);
  for (unsigned run = 0; run < runs; run++) {
    for (std::size_t turn = 0; turn < paths.size(); turn++) {
      Path& path = paths[run % 2 == 0 ? turn : paths.size() - 1 - turn];
      const auto begin = std::chrono::steady_clock::now();
      for (std::size_t i = 0; i < batches; i++) path.run_batch();
      const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - begin;
      path.nanoseconds.push_back(elapsed.count() / static_cast<double>(batches * kBlocksPerBatch));
    }
  }
  for (const tally_space space : {TALLY_SPACE_COMPILER, TALLY_SPACE_FRAMES}) {
    if (heap.stats(space).freed_objects != 2 * batches * kBlocksPerBatch * runs) fail("the books lost some blocks");
  }

  std::vector<Row> rows = {{"path", "median ns", "min ns", "ratio"}};
  for (const Path& path : paths) {
    std::vector<double> ratios(runs);
    for (unsigned run = 0; run < runs; run++)
      ratios[run] = path.nanoseconds[run] / paths[path.baseline].nanoseconds[run];
    rows.push_back({path.name, fmt::format("{:.2f}", median(path.nanoseconds)),
                    fmt::format("{:.2f}", quantile(path.nanoseconds, 0)), fmt::format("{:.2f}", median(ratios))});
  }
  print_table(rows, 1, style);
  return 0;
}

}  // namespace tally::bench
