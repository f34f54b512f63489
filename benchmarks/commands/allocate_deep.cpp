// The program that `tracing native` records. It is compiled with frame pointers.

#include <fmt/core.h>
#include <tally/tally.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "commands/commands.h"
#include "harness/turns.h"

namespace tally::bench {
namespace {

// Gives a stack of `depth` frames above its caller.
[[gnu::noinline]] void descend(int depth, const auto& then) {
  depth <= 1 ? then() : descend(depth - 1, then);
  asm volatile("");  // No tail call.
}

// Each block replaces one of the last thousand. The depth varies round 20, so that no stack is the one before it.
void allocate_in_turn(double scale, tally_heap* heap, auto replace) {
  constexpr int kFramesBeneath = 7;
  const auto count = static_cast<std::size_t>(scale * 1e6) + 1;
  static std::array<void*, 1024> blocks;
  const double nanoseconds = nanoseconds_of([&] {
    for (std::size_t turn = 0; turn < count; ++turn) {
      descend(20 - kFramesBeneath + static_cast<int>(turn % 3) - 1,
              [&] { replace(blocks[turn % blocks.size()], 16 + 16 * (turn % 8)); });
    }
    if (heap != nullptr) tally_trace_flush(heap);  // The writer's work counts too.
  });
  fmt::print("{}{}\n", kDeepFigureLabel, nanoseconds / static_cast<double>(count));
}

}  // namespace

int allocate_deep(const std::string& blocks, double scale) {
  if (blocks == "malloc") {
    allocate_in_turn(scale, nullptr,
                     [](void*& block, std::size_t size) { std::free(std::exchange(block, std::malloc(size))); });
    return 0;
  }
  const std::unique_ptr<tally_options, decltype(&tally_options_free)> options(tally_options_new(), tally_options_free);
  static tally_heap* heap = nullptr;  // `exit` ends its trace.
  if (tally_options_read_environment(options.get()) != TALLY_OK ||
      tally_heap_create(options.get(), &heap) != TALLY_OK) {
    fail(tally_last_error());
  }
  const tally_type_info info{.name = "block"};
  const tally_type type = tally_type_register(heap, &info);
  if (blocks == "object") {
    tally_mutator* self = tally_attach(heap);
    allocate_in_turn(scale, heap,
                     [=](void*& block, std::size_t size) { block = tally_alloc_uninit(self, type, size); });
  } else {
    tally_pool* pool = tally_pool_open(heap, TALLY_SPACE_MANUAL);
    allocate_in_turn(scale, heap, [=](void*& block, std::size_t size) {
      tally_pool_free(pool, std::exchange(block, tally_pool_alloc(pool, size, type)), size);
    });
  }
  return 0;
}

}  // namespace tally::bench
