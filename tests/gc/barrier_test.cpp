// The write barrier and its remembered set.
#include <gtest/gtest.h>

#include "support/test_heap.h"

namespace tally::test {
namespace {

std::uint64_t metadata_peak(const TestHeap& heap) { return heap.space(TALLY_SPACE_METADATA).peak_bytes; }

TEST(Barrier, AnOldObjectOfAnySpaceKeepsAYoungOneOfAnySpace) {
  const auto kinds = {std::pair{&tally_alloc, 32}, {&tally_alloc_non_movable, 32}, {&tally_alloc, 20'000}};
  for (const char* nursery : {"--gc-nursery=in-place", "--gc-nursery=copying"}) {
    const TestHeap heap({nursery});
    for (const auto& [allocate_old, old_size] : kinds) {
      for (const auto& [allocate_young, young_size] : kinds) {
        const Rooted<Node> old(heap.self(), allocate_old(heap.self(), kNode, old_size));
        heap.collect();
        allocate_young(heap.self(), kNode, young_size);
        TALLY_STORE(heap.self(), old.get(), next, allocate_young(heap.self(), kNode, young_size));
        old->next->number = 7;
        heap.collect(TALLY_COLLECT_YOUNG);
        EXPECT_EQ(heap.stats().heap.footprint_bytes, old_size + young_size);
        EXPECT_EQ(old->next->number, 7);
      }
    }
  }
}

TEST(RememberedSet, RepeatedStoresTakeNoMoreRoomAndLeaveTheCollectionYoung) {
  const TestHeap heap({"--gc-nursery=copying"});
  const Rooted<Array> array(heap.self(), new_array(heap.self(), 100));
  heap.collect();
  const Node* young = new_node(heap.self(), 5);
  for (int i = 0; i < 1000; ++i) tally_fill(heap.self(), array.get(), array->slots(), young, 100);
  const std::uint64_t before = metadata_peak(heap);
  for (std::size_t i = 0; i < 5'000'000; ++i) tally_store(heap.self(), array.get(), &array->slots()[i % 100], young);
  EXPECT_EQ(metadata_peak(heap), before);
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(heap.gc().young_collections, 1);
  EXPECT_EQ(array->slots()[99]->number, 5);
}

TEST(RememberedSet, OldToOldStoresAreNotRemembered) {
  constexpr std::size_t kLength = 2'000'000;
  const TestHeap heap;
  const Rooted<Array> array(heap.self(), new_array(heap.self(), kLength));
  const Rooted<Node> old(heap.self(), new_node(heap.self()));
  heap.collect();
  const std::uint64_t before = metadata_peak(heap);
  for (std::size_t i = 0; i < kLength; ++i) tally_store(heap.self(), array.get(), &array->slots()[i], old.get());
  tally_fill(heap.self(), array.get(), array->slots(), old.get(), kLength);
  EXPECT_EQ(metadata_peak(heap), before);
  const EventLog log(heap.get());
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(log.ends().back().kind, TALLY_COLLECT_YOUNG);
}

TEST(RememberedSet, AnOverflowMakesTheNextCollectionFullAndLosesNothing) {
  constexpr std::size_t kLength = 3'000'000;
  const TestHeap heap({"--mem-limit=32M", "--gc-nursery=copying"});
  const Rooted<Array> array(heap.self(), new_array(heap.self(), kLength));
  heap.collect();
  const EventLog log(heap.get());
  const Node* young = new_node(heap.self(), 1);
  for (std::size_t i = 0; i + 1 < kLength; ++i) tally_store(heap.self(), array.get(), &array->slots()[i], young);
  store_new_node(heap.self(), array, kLength - 1, 2);
  EXPECT_LE(heap.stats().total.committed_bytes, 32 * kMiB);
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(log.ends().front().kind, TALLY_COLLECT_FULL);
  EXPECT_EQ(heap.space().live_objects, 2);

  // Slots that were logged before the overflow are remembered again.
  store_new_node(heap.self(), array, 0, 3);
  store_new_node(heap.self(), array, kLength - 2, 4);
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(log.ends().back().kind, TALLY_COLLECT_YOUNG);
  EXPECT_EQ(heap.space().footprint_objects, 4);
  EXPECT_EQ(array->slots()[0]->number, 3);
  EXPECT_EQ(array->slots()[kLength - 1]->number, 2);
}

TEST(RememberedSet, OutlivesTheThreadThatStored) {
  const TestHeap heap({"--gc-nursery=copying"});
  const Rooted<Array> array(heap.self(), new_array(heap.self(), 20));
  heap.collect();
  heap.run_threads(20, [&](tally_mutator* self, std::size_t index) { store_new_node(self, array, index, index); });
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(heap.space().footprint_objects, 21);
  for (std::size_t i = 0; i < 20; ++i) EXPECT_EQ(array->slots()[i]->number, i);
}

}  // namespace
}  // namespace tally::test
