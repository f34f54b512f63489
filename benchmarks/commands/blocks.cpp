// A counted allocation and free in the `manual` space, against mimalloc's own. The two take turns of a few
// milliseconds on the same threads, and each turn is compared with its neighbour.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <tally/tally.hpp>
#include <thread>

#include "commands/commands.h"
#include "harness/measure.h"
#include "rivals/manual.h"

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

struct Times {
  std::vector<double> bare, counted;  // Nanoseconds per pair, until the last thread is done.
};

Times measure(const Pattern& pattern, unsigned threads, Counted counted, std::size_t pairs, unsigned runs) {
  const std::size_t laps = std::max<std::size_t>(2, pairs / pattern.blocks);
  Channel channel;
  if (pattern.order == Order::kHandOver) channel.batches.fill(Blocks(pattern.blocks));
  std::barrier<> together(threads);
  std::atomic<unsigned> arrivals = 0;
  Times times;
  time_threads(threads, [&] {
    const bool leads = arrivals++ == 0;
    Blocks blocks(pattern.blocks);
    const auto turn = [&](auto allocator, std::vector<double>& nanoseconds) {
      Sizes sizes{pattern.least_size, pattern.most_size - pattern.least_size + 1};
      together.arrive_and_wait();
      const auto begin = std::chrono::steady_clock::now();
      if (pattern.order == Order::kHandOver) hand_over(allocator, channel, leads, sizes, laps);
      for (std::size_t lap = 0; pattern.order == Order::kBatch && lap < laps; lap++) {
        fill(allocator, blocks, sizes);
        drain(allocator, blocks);
      }
      if (pattern.order == Order::kRing) {
        fill(allocator, blocks, sizes);
        replace(allocator, blocks, sizes, laps - 1);
        drain(allocator, blocks);
      }
      together.arrive_and_wait();
      const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - begin;
      if (leads) nanoseconds.push_back(elapsed.count() / static_cast<double>(laps * pattern.blocks));
    };
    for (unsigned run = 0; run < runs; run++) {
      if (run % 2 == 0) turn(Bare{}, times.bare);
      turn(counted, times.counted);
      if (run % 2 != 0) turn(Bare{}, times.bare);
    }
    return 0;
  });
  return times;
}

Row block_figures(const Pattern& pattern, unsigned threads, const Times& times) {
  std::vector<double> ratios;
  for (std::size_t run = 0; run < times.bare.size(); run++) ratios.push_back(times.counted[run] / times.bare[run]);
  return {pattern.name,
          std::to_string(threads),
          fmt::format("{:.1f}", median(times.bare)),
          fmt::format("{:.1f}", median(times.counted)),
          fmt::format("{:.2f}x", median(ratios)),
          fmt::format("{:.2f}x", std::ranges::min(times.counted) / std::ranges::min(times.bare))};
}

}  // namespace

int measure_blocks(double scale, unsigned runs, TableStyle style) {
  const Mimalloc loaded({});
  const api::Heap heap;
  const api::Pool pool(heap.get(), TALLY_SPACE_MANUAL);
  if (!pool) fail(tally_last_error());

  std::vector<Row> rows = {{"pattern", "threads", "mimalloc ns", "Tally ns", "median ratio", "ratio of minima"}};
  for (const Pattern& pattern : kPatterns) {
    for (unsigned threads = pattern.order == Order::kHandOver ? 2 : 1; threads <= 2; threads++) {
      const auto pairs = static_cast<std::size_t>(kPairsPerTurn * scale);
      rows.push_back(block_figures(pattern, threads, measure(pattern, threads, {pool.get()}, pairs, runs)));
    }
  }
  const tally_space_stats books = heap.stats(TALLY_SPACE_MANUAL);
  if (books.allocated_objects == 0 || books.footprint_bytes != 0) fail("the books do not balance");
  print_table(rows, 1, style);
  return 0;
}

}  // namespace tally::bench
