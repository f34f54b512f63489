#include <gmock/gmock.h>

#include <cstring>
#include <random>
#include <tally/bump.hpp>

#include "api/heap.h"
#include "mem/counting_os.h"
#include "spaces/heap_on.h"
#include "support/poller.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

// The live blocks, oldest first. Each holds its own depth at both ends.
class ModelStack {
 public:
  struct Block {
    unsigned char* start;
    std::size_t size, counted;
    tally_mark before;
  };

  void add(void* block, std::size_t size, std::size_t padding, tally_mark before) {
    require(block != nullptr);
    std::memset(block, static_cast<unsigned char>(blocks.size()), size);
    blocks.push_back(
        {static_cast<unsigned char*>(block), size, padding + std::max<std::size_t>((size + 7) / 8 * 8, 8), before});
    books.allocate(blocks.back().counted);
  }
  void keep_only(std::size_t count) {
    for (; blocks.size() > count; blocks.pop_back()) {
      const Block& block = blocks.back();
      const auto depth = static_cast<unsigned char>(blocks.size() - 1);
      EXPECT_TRUE(block.size == 0 || (block.start[0] == depth && block.start[block.size - 1] == depth));
      books.free(block.counted);
    }
  }

  std::vector<Block> blocks;
  ModelBooks books;
};

std::size_t random_size(std::mt19937& random) {
  if (random() % 400 == 0) return random() % (600 * kKiB);
  return random() % (random() % 10 == 0 ? 6000 : 100);
}

TEST(Frames, AgreeWithAModel) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const OwnedHeap heap = make_heap();
    const std::size_t max_depth = seed % 2 == 0 ? 150 : 0;
    FrameStack frames(heap.get(), max_depth);
    ModelStack model;
    std::mt19937 random(seed);
    for (int step = 0; step < 20'000; ++step) {
      const std::size_t depth = model.blocks.size();
      if (depth != 0 && random() % 500 == 0) {
        const ModelStack::Block first_gone = model.blocks[random() % depth];
        while (model.blocks.back().start != first_gone.start) model.keep_only(model.blocks.size() - 1);
        model.keep_only(model.blocks.size() - 1);
        frames.rewind(first_gone.before);
      } else if (depth != 0 && random() % 10 < (step / 2000 % 2 == 0 ? 3U : 6U)) {
        const void* newest = model.blocks.back().start;
        model.keep_only(depth - 1);
        frames.pop(newest);
      } else if (const std::size_t size = random_size(random); max_depth != 0 && depth == max_depth) {
        ASSERT_EQ(frames.push(size), nullptr);
        ASSERT_THAT(last_error(), HasSubstr("stack overflow: the depth limit is 150"));
      } else {
        const tally_mark before = frames.mark();
        model.add(frames.push(size), size, 0, before);
      }
      ASSERT_EQ(frames.depth(), model.blocks.size());
      // Seldom, so that a peak has to be found without a snapshot's help.
      ASSERT_TRUE(step % 97 != 0 || model.books.match(heap.get(), TALLY_SPACE_FRAMES));
    }
  }
}

TEST(Arena, AgreesWithAModel) {
  const OwnedHeap heap = make_heap();
  ModelStack model;
  {
    Arena arena(heap.get());
    std::mt19937 random(1);
    for (int step = 0; step < 50'000; ++step) {
      if (random() % 5000 == 0) {
        model.keep_only(0);
        arena.reset();
      } else if (!model.blocks.empty() && random() % 300 == 0) {
        const std::size_t kept = random() % model.blocks.size();
        const tally_mark mark = model.blocks[kept].before;
        model.keep_only(kept);
        arena.rewind(mark);
      } else {
        const tally_mark before = arena.mark();
        const std::size_t size = random_size(random);
        model.add(tally_arena_alloc(arena.get(), size), size, 0, before);
      }
      ASSERT_TRUE(step % 97 != 0 || model.books.match(heap.get(), TALLY_SPACE_COMPILER));
    }
    model.keep_only(0);
  }
  EXPECT_TRUE(model.books.match(heap.get(), TALLY_SPACE_COMPILER));
  EXPECT_EQ(tally_space_stats_read(heap.get(), TALLY_SPACE_COMPILER).committed_bytes, 0U);
}

TEST(Arena, AlignsAndCountsThePadding) {
  const OwnedHeap heap = make_heap();
  Arena arena(heap.get());
  const std::uintptr_t first = address_of(arena.try_allocate(8));
  EXPECT_EQ(address_of(arena.try_allocate(1, 32)), first + 32);
  EXPECT_EQ(tally_space_stats_read(heap.get(), TALLY_SPACE_COMPILER).footprint_bytes, 40U);
  for (std::size_t alignment = 1; alignment <= kMiB; alignment *= 2) {
    void* block = arena.try_allocate(5000, alignment);
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(address_of(block) % alignment, 0U);
    std::memset(block, 1, 5000);
  }
  for (const std::size_t bad : {std::size_t{0}, std::size_t{24}, SIZE_MAX / 2 + 1}) {
    EXPECT_EQ(arena.try_allocate(8, bad), nullptr);
    EXPECT_THAT(last_error(), HasSubstr("power of two"));
  }
}

TEST(Arena, ThePeakIsThatOfTheSum) {
  const OwnedHeap heap = make_heap();
  Arena first(heap.get());
  Arena second(heap.get());
  ASSERT_TRUE(first.try_allocate(1000) && second.try_allocate(2000));
  first.reset();
  ASSERT_TRUE(second.try_allocate(800));
  second.reset();
  EXPECT_EQ(tally_space_stats_read(heap.get(), TALLY_SPACE_COMPILER).peak_bytes, 3000U);
}

// A sample of the peaks reads every arena, so one for each 64 KiB of growth, a thousand here, would be quadratic.
TEST(Arena, ManyCostLinearTime) {
  struct Witness final : CountSource {
    Reading read(tally_space /*space*/) const noexcept override { return ++snapshots, Reading{}; }
    mutable int snapshots = 0;
  } witness;
  const OwnedHeap heap = make_heap({"--mem-idle=off"});
  heap->state.books.set_source(TALLY_SPACE_CODE, witness);
  for (int arena = 0; arena < 16'000; ++arena) require(tally_arena_alloc(tally_arena_new(heap.get()), 8) != nullptr);
  EXPECT_THAT(witness.snapshots, testing::AllOf(testing::Gt(16), testing::Lt(150)));
}

TEST(Arena, FailsCleanlyAtTheLimitAndTakesTheHeapsCachedMemory) {
  const TestHeap heap({"--mem-limit=8M"});
  {
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, SIZE_MAX);
  }
  heap.collect();
  Arena arena(heap.get());
  ModelBooks model;
  for (const std::size_t size : kAbsurdSizes) EXPECT_EQ(arena.try_allocate(size), nullptr);
  while (arena.make<std::array<char, 1000>>() != nullptr) model.allocate(1000);
  EXPECT_THAT(last_error(), HasSubstr("no room for 1000 bytes in the `compiler` space"));
  EXPECT_GT(model.peak, 6 * kMiB);
  EXPECT_TRUE(model.match(heap.get(), TALLY_SPACE_COMPILER));
  EXPECT_THROW(std::pmr::vector<char>(kMiB, &arena), std::bad_alloc);
  arena.reset();
  const RewindScope scope(arena);
  EXPECT_EQ(std::pmr::vector<char>(4 * kMiB, 'x', &arena).back(), 'x');
}

TEST(Frames, CallsThatStraddleAnEdgeSettleInOneSegment) {
  const OwnedHeap heap = make_heap();
  for (int base = 0; base < 300; ++base) {
    FrameStack frames(heap.get());
    for (int i = 0; i < base; ++i) ASSERT_NE(frames.push(48), nullptr);
    std::array<void*, 3> calls{};
    for (int turn = 0; turn < 5; ++turn) {
      for (void*& frame : calls) frame = frames.push(48);
      for (std::size_t i = calls.size(); i-- > 0;) frames.pop(calls[i]);
    }
    ASSERT_EQ(address_of(calls[2]) - address_of(calls[0]), 96U) << "above " << base << " frames";
  }
}

TEST(Frames, AreCountedOnManyThreadsWhileOneReads) {
  const OwnedHeap heap = make_heap();
  Poller poller(heap.get());
  const auto recurse = [&] {
    for (int stack = 0; stack < 3; ++stack) {
      FrameStack frames(heap.get());
      std::array<void*, 500> calls{};
      for (int i = 0; i < 70'000; ++i) frames.pop(frames.push(16));  // More than a word's count can hold.
      for (int turn = 0; turn < 60; ++turn) {
        for (void*& frame : calls) frame = frames.push(16);
        for (std::size_t i = calls.size(); i-- > 0;) frames.pop(calls[i]);
      }
    }
  };
  std::thread other(recurse);
  recurse();
  other.join();
  EXPECT_EQ(poller.stop(), "");
  const tally_space_stats stats = tally_space_stats_read(heap.get(), TALLY_SPACE_FRAMES);
  EXPECT_EQ(stats.freed_objects, 600'000U);
  EXPECT_EQ(stats.allocated_bytes, 600'000U * 16);
  EXPECT_EQ(stats.committed_bytes, 0U);
}

TEST(Frames, SurviveTheOsRefusingAndGoWithTheHeap) {
  for (std::uint64_t granted = 0; granted < 6; ++granted) {
    CountingOs os(0);
    OwnedHeap heap = make_heap_on(os);
    os.refuse_after(granted);
    tally_frames* frames = tally_frames_new(heap.get(), 0);
    while (frames != nullptr && tally_frames_push(frames, 1000) != nullptr) {
    }
    EXPECT_THAT(last_error(), HasSubstr("the OS refused"));
    EXPECT_EQ(tally_stats_read(heap.get()).total.committed_bytes, os.held_bytes());
    heap.reset();
    EXPECT_EQ(os.held_bytes(), 0U);
  }
}

}  // namespace
}  // namespace tally::test
