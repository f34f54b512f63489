// A counted allocation and free in the `manual` space, against mimalloc's own. The two take turns of a few
// milliseconds on the same threads, and each turn is compared with its neighbour.

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <tally/tally.hpp>
#include <thread>

#include "commands/commands.h"
#include "harness/measure.h"
#include "harness/turns.h"
#include "rivals/manual.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

constexpr std::size_t kPairsPerTurn = 400'000;

struct Bare {
  static void* allocate(std::size_t size) { return MimallocMutator::mi_malloc(size); }
  static void release(void* block, std::size_t /*size*/) { MimallocMutator::mi_free(block); }
};

struct Counted {
  [[gnu::always_inline]] void* allocate(std::size_t size) const { return tally_pool_alloc(pool, size, 0); }
  [[gnu::always_inline]] void release(void* block, std::size_t size) const { tally_pool_free(pool, block, size); }

  tally_pool* pool;
};

enum class Order : std::uint8_t {
  kRing,      // Each allocation replaces the oldest of `blocks`.
  kBatch,     // Allocates `blocks`, then frees them.
  kHandOver,  // One thread allocates batches, and the other frees them.
};

struct Pattern {
  const char* name;
  Order order;
  std::size_t blocks, least_size, most_size;
};
constexpr std::array kPatterns = {Pattern{"one block of 32 B", Order::kRing, 1, 32, 32},
                                  Pattern{"ring of 1,000, 16-256 B", Order::kRing, 1000, 16, 256},
                                  Pattern{"ring of 100,000, 16-256 B", Order::kRing, 100'000, 16, 256},
                                  Pattern{"ring of 100, 1-8 KiB", Order::kRing, 100, 1025, 8192},
                                  Pattern{"ring of 100, 17-64 KiB", Order::kRing, 100, 17408, 65536},
                                  Pattern{"batches of 1,000, 16-256 B", Order::kBatch, 1000, 16, 256},
                                  Pattern{"batches of 100,000, 32 B", Order::kBatch, 100'000, 32, 32},
                                  Pattern{"batches of 100,000, 16-256 B", Order::kBatch, 100'000, 16, 256},
                                  Pattern{"freed by the other thread, 16-256 B", Order::kHandOver, 1000, 16, 256}};

struct Block {
  void* start;
  std::size_t size;
};
using Blocks = std::vector<Block>;

struct Sizes {
  std::size_t next() {
    state = state * 1664525 + 1013904223;
    return least + (std::uint64_t{state} * span >> 32);
  }

  std::size_t least, span;
  std::uint32_t state = 1;
};

[[gnu::always_inline]] inline Block make(auto allocator, std::size_t size) {
  auto* block = static_cast<std::size_t*>(allocated(allocator.allocate(size)));
  *block = size;
  return {block, size};
}

[[gnu::noinline]] void fill(auto allocator, Blocks& blocks, Sizes& shared_sizes) {
  Sizes sizes = shared_sizes;
  for (auto& block : blocks) block = make(allocator, sizes.next());
  shared_sizes = sizes;
}

[[gnu::noinline]] void replace(auto allocator, Blocks& blocks, Sizes sizes, std::size_t laps) {
  while (laps-- > 0) {
    for (auto& block : blocks) {
      allocator.release(block.start, block.size);
      block = make(allocator, sizes.next());
    }
  }
}

[[gnu::noinline]] void drain(auto allocator, const Blocks& blocks) {
  for (const Block& block : blocks) allocator.release(block.start, block.size);
}

// Batches on their way from thread 0 to thread 1.
struct Channel {
  std::array<Blocks, 4> batches;
  alignas(64) std::atomic<std::size_t> filled = 0;
  alignas(64) std::atomic<std::size_t> drained = 0;
};

void hand_over(auto allocator, Channel& channel, bool produces, Sizes sizes, std::size_t laps) {
  for (auto& position = produces ? channel.filled : channel.drained; laps-- > 0; position++) {
    while (channel.filled - channel.drained == (produces ? channel.batches.size() : 0)) std::this_thread::yield();
    Blocks& batch = channel.batches[position % channel.batches.size()];
    produces ? fill(allocator, batch, sizes) : drain(allocator, batch);
  }
}

void run_pattern(auto allocator, const Pattern& pattern, Blocks& blocks, Sizes sizes, std::size_t laps) {
  if (pattern.order == Order::kRing) {
    fill(allocator, blocks, sizes);
    replace(allocator, blocks, sizes, laps - 1);
    drain(allocator, blocks);
    return;
  }
  for (std::size_t lap = 0; lap < laps; lap++) {
    fill(allocator, blocks, sizes);
    drain(allocator, blocks);
  }
}

// Nanoseconds for each pair, until the last thread is done: mimalloc's, then Tally's.
std::vector<Samples> time_pattern(const Pattern& pattern, unsigned threads, Counted counted, const Plan& plan) {
  const std::size_t laps = std::max<std::size_t>(2, scaled(kPairsPerTurn, plan.scale) / pattern.blocks);
  const Sizes sizes{pattern.least_size, pattern.most_size - pattern.least_size + 1};
  Channel channel;
  if (pattern.order == Order::kHandOver) channel.batches.fill(Blocks(pattern.blocks));
  std::barrier<> together(threads);
  std::atomic<unsigned> arrivals = 0;
  std::vector<Samples> times;
  time_threads(threads, [&] {
    const bool leads = arrivals++ == 0;
    Blocks blocks(pattern.blocks);
    const auto turn = [&](auto allocator) {
      together.arrive_and_wait();
      const double nanoseconds = nanoseconds_of([&] {
        pattern.order == Order::kHandOver ? hand_over(allocator, channel, leads, sizes, laps)
                                          : run_pattern(allocator, pattern, blocks, sizes, laps);
        together.arrive_and_wait();
      });
      return nanoseconds / static_cast<double>(laps * pattern.blocks);
    };
    auto own = take_turns(2, plan.runs, [&](std::size_t index) { return index == 0 ? turn(Bare{}) : turn(counted); });
    if (leads) times = std::move(own);
    return 0;
  });
  return times;
}

}  // namespace

int measure_blocks(const Plan& plan) {
  const Mimalloc loaded({});
  const api::Heap heap;
  const api::Pool pool(heap.get(), TALLY_SPACE_MANUAL);
  if (!pool) fail(tally_last_error());

  std::vector<Row> rows = {{"pattern", "threads", "Tally ns", "mimalloc ns", "speed", "by minima"}};
  for (const Pattern& pattern : kPatterns) {
    for (unsigned threads = pattern.order == Order::kHandOver ? 2 : 1; threads <= 2; threads++) {
      const auto times = time_pattern(pattern, threads, {pool.get()}, plan);
      const Samples &bare = times[0], &counted = times[1];
      rows.push_back({pattern.name, std::to_string(threads), number(median(counted), 1), number(median(bare), 1),
                      multiple(median(paired_ratios(bare, counted))), multiple(minimum(bare) / minimum(counted))});
    }
  }
  const tally_space_stats books = heap.stats(TALLY_SPACE_MANUAL);
  if (books.allocated_objects == 0 || books.footprint_bytes != 0) fail("the books do not balance");
  print_table(rows, 1, plan.style);
  return 0;
}

}  // namespace tally::bench
