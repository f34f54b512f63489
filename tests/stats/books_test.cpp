// The promises of stats.h.
#include <gtest/gtest.h>

#include "support/latch.h"
#include "support/poller.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

TEST(Books, AMoveAddsToMovedAlone) {
  const TestHeap heap({"--gc-nursery=copying"});
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 40);
  make_garbage(heap.self(), 60);
  heap.collect(TALLY_COLLECT_YOUNG);
  const tally_space_stats books = heap.space();
  EXPECT_EQ(books.allocated_bytes, 3200);
  EXPECT_EQ(books.allocated_objects, 100);
  EXPECT_EQ(books.freed_bytes, 1920);
  EXPECT_EQ(books.moved_bytes, 1280);
  EXPECT_EQ(books.moved_objects, 40);
  EXPECT_EQ(books.footprint_objects, 40);
  EXPECT_EQ(books.peak_bytes, 3200);
  EXPECT_EQ(books.live_bytes, 0);
}

TEST(Books, ALoneSurvivorsMoveIsCounted) {
  const TestHeap heap({"--gc-nursery=copying"});
  const Rooted<Node> node(heap.self(), new_node(heap.self()));
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(heap.space().moved_objects, 1);
  EXPECT_EQ(heap.space().moved_bytes, sizeof(Node));
}

TEST(Books, ASumsPeakIsNotTheSumOfPeaks) {
  const TestHeap heap({"--gc-trigger=never"});
  make_garbage(heap.self(), 10'000);
  heap.collect();
  tally_alloc(heap.self(), kBlob, 200'000);
  heap.collect();
  EXPECT_EQ(heap.space().peak_bytes, 320'000);
  EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).peak_bytes, 200'000);
  EXPECT_EQ(heap.stats().heap.peak_bytes, 320'000);
}

TEST(Books, TypesShowWhatWasLiveAndWhatWasKeptSince) {
  const TestHeap heap;
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 10);
  heap.collect();
  list.set(nullptr);
  grow_list(heap.self(), list, 5);
  heap.collect(TALLY_COLLECT_YOUNG);
  const tally_type_stats nodes = tally_type_stats_read(heap.get(), kNode);
  EXPECT_STREQ(nodes.name, "node");
  EXPECT_EQ(nodes.live_objects, 10);
  EXPECT_EQ(nodes.kept_bytes, 15 * sizeof(Node));
}

TEST(Books, WhatIsOutOfRangeReadsAsZeros) {
  const TestHeap heap;
  new_node(heap.self());
  heap.collect();
  EXPECT_EQ(heap.space(TALLY_SPACE_COUNT).allocated_bytes, 0);
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_COUNT), 0);
  EXPECT_EQ(tally_phase_timing_read(heap.get(), TALLY_PHASE_COUNT).count, 0);
  for (const tally_type type : {0U, kBlob + 1, UINT32_MAX}) {
    EXPECT_EQ(tally_type_stats_read(heap.get(), type).name, nullptr);
  }
  EXPECT_EQ(tally_space_name(TALLY_SPACE_COUNT), nullptr);
  EXPECT_EQ(tally_cause_name(TALLY_CAUSE_COUNT), nullptr);
  EXPECT_EQ(tally_phase_name(TALLY_PHASE_COUNT), nullptr);
}

TEST(Snapshots, IncludeOtherThreadsOpenBuffersWithoutStoppingThem) {
  const TestHeap heap;
  Latch allocated(3);
  Latch read(1);
  heap.run_threads(4, [&](tally_mutator* self, std::size_t index) {
    make_garbage(self, 10 * index);
    if (index != 0) {
      allocated.count_down();
      return read.await();  // With no safepoint.
    }
    allocated.await();
    EXPECT_EQ(heap.space().allocated_objects, 60);
    EXPECT_EQ(heap.stats().heap.footprint_bytes, 60 * sizeof(Node));
    read.count_down();
  });
}

TEST(Snapshots, NoTotalFallsAsAThousandThreadsComeAndGo) {
  const TestHeap heap;
  Poller poller(heap.get());
  for (int batch = 0; batch < 250; ++batch) {
    heap.run_threads(4, [](tally_mutator* self, std::size_t index) {
      make_garbage(self, 100 * index);
      tally_alloc_non_movable(self, kBlob, 48);
      tally_alloc(self, kBlob, 20'000);
    });
  }
  EXPECT_EQ(poller.stop(), "");
  EXPECT_EQ(heap.space().allocated_bytes, 250 * 600 * sizeof(Node));
  EXPECT_EQ(heap.space(TALLY_SPACE_NON_MOVABLE).allocated_bytes, 48'000);
  EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).allocated_objects, 1000);
  EXPECT_LT(heap.space(TALLY_SPACE_METADATA).footprint_bytes, 2 * kMiB);
}

TEST(Snapshots, AgreeWithThemselvesWhileTheHeapGrowsAndShrinks) {
  for (const char* nursery : {"--gc-nursery=in-place", "--gc-nursery=copying"}) {
    const TestHeap heap({"--mem-limit=8M", nursery});
    Poller poller(heap.get());
    heap.run_threads(2, [](tally_mutator* self, std::size_t index) {
      for (std::size_t round = 0; round < 12; ++round) {
        {
          Rooted<Node> list(self);
          const Rooted<void> fixed(self, tally_alloc_non_movable(self, kBlob, 4000));
          grow_list(self, list, 30'000, (round + index) % 3 == 0 ? 40'000 : 200);
        }
        tally_collect(self, round % 2 == 0 ? TALLY_COLLECT_COMPACT : TALLY_COLLECT_YOUNG);
      }
    });
    EXPECT_EQ(poller.stop(), "");
    EXPECT_GT(heap.stats().heap.peak_bytes, 5 * kMiB);
  }
}

}  // namespace
}  // namespace tally::test
