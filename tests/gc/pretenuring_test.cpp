// Programs whose new objects all live on, for which the collector does without a nursery.

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "support/test_heap.h"

namespace tally::test {
namespace {

// Its entries are replaced at random. Each is a node, with a blob of its own if `blob_bytes` is not zero.
class ChurningTable {
 public:
  ChurningTable(const TestHeap& heap, std::size_t length, std::size_t blob_bytes)
      : self_(heap.self()), blob_bytes_(blob_bytes), table_(self_, new_array(self_, length)), model_(length) {
    for (std::size_t index = 0; index < length; ++index) replace(index);
  }

  void churn(std::size_t steps) {
    for (; steps > 0; --steps) replace(random_() % model_.size());
  }

  [[nodiscard]] Node* at(std::size_t index) const { return table_->slots()[index]; }

  [[nodiscard]] bool matches_model() const {
    for (std::size_t index = 0; index < model_.size(); ++index) {
      if (at(index)->number != model_[index]) return false;
      if (blob_bytes_ != 0 && at(index)->other->number != model_[index]) return false;
    }
    return true;
  }

  [[nodiscard]] std::uint64_t live_bytes() const { return model_.size() * (sizeof(Node) + blob_bytes_); }

 private:
  void replace(std::size_t index) {
    model_[index] = ++replacements_;
    store_new_node(self_, table_, index, replacements_);
    if (blob_bytes_ == 0) return;
    auto* blob = static_cast<Node*>(tally_alloc(self_, kBlob, blob_bytes_));
    require(blob != nullptr);
    blob->number = replacements_;
    tally_store(self_, at(index), &at(index)->other, blob);
  }

  tally_mutator* self_;
  std::size_t blob_bytes_;
  Rooted<Array> table_;
  std::vector<std::uint64_t> model_;
  std::uint64_t replacements_ = 0;
  std::minstd_rand random_;
};

constexpr std::size_t kTableLength = 150'000;

TEST(Pretenuring, ATableIsNotCopiedAndTheNurseryReturnsForGarbage) {
  const TestHeap heap({"--mem-limit=24M"});
  ChurningTable table(heap, kTableLength, 0);
  table.churn(4 * kTableLength);
  const EventLog log(heap.get());
  table.churn(10 * kTableLength);
  std::uint64_t copied_bytes = 0;
  for (const tally_gc_event& end : log.ends()) copied_bytes += end.copying ? end.moved_bytes : 0;
  EXPECT_LT(copied_bytes, 10 * kTableLength * sizeof(Node) / 4);
  ASSERT_TRUE(table.matches_model());

  const std::uint64_t fulls = heap.gc().full_collections;
  make_garbage(heap.self(), 64 * kMiB / sizeof(Node));
  EXPECT_LE(heap.gc().full_collections - fulls, 2);
  table.churn(1000);  // The barrier must be back for these.
  heap.collect(TALLY_COLLECT_YOUNG);
  make_garbage(heap.self(), kMiB / sizeof(Node));
  ASSERT_TRUE(table.matches_model());
  heap.collect();
  EXPECT_EQ(heap.space().footprint_bytes, table.live_bytes());
}

TEST(Pretenuring, ACacheInASmallHeapDoesWithoutTheBarrierForGood) {
  constexpr std::size_t kLength = 10'000;
  const TestHeap heap({"--mem-limit=10M"});
  ChurningTable table(heap, kLength, 480);
  table.churn(3 * kLength);
  const std::uint64_t youngs = heap.gc().young_collections;
  for (int round = 0; round < 20; ++round) {
    table.churn(kLength / 2);
    EXPECT_FALSE(tally_impl_may_be_young(heap.self(), address_of(new_node(heap.self(), 0)))) << round;
  }
  EXPECT_EQ(heap.gc().young_collections, youngs);
  EXPECT_TRUE(table.matches_model());
}

TEST(Pretenuring, SmallObjectsArePackedApartFromBulkData) {
  constexpr std::size_t kLength = 20'000;
  const TestHeap heap({"--mem-limit=32M"});
  ChurningTable table(heap, kLength, 480);
  table.churn(6 * kLength);
  const tally_space_stats before = heap.space();
  table.churn(10 * kLength);
  EXPECT_LT(heap.space().moved_bytes - before.moved_bytes, (heap.space().allocated_bytes - before.allocated_bytes) / 4);
  ASSERT_TRUE(table.matches_model());

  std::set<std::uintptr_t> pages;
  for (std::size_t index = 0; index < kLength; ++index) pages.insert(address_of(table.at(index)) / 4096);
  EXPECT_LT(pages.size() * 4096, table.live_bytes() / 3);
  heap.collect();
  EXPECT_EQ(heap.space().footprint_bytes, table.live_bytes());
}

TEST(Pretenuring, AVmThatAsksForYoungCollectionsGetsThem) {
  const TestHeap heap({"--mem-limit=24M"});
  ChurningTable table(heap, kTableLength, 0);
  heap.collect();
  const std::uint64_t fulls = heap.gc().full_collections;
  for (int frame = 0; frame < 40; ++frame) {
    table.churn(10'000);
    heap.collect(TALLY_COLLECT_YOUNG);
  }
  EXPECT_LE(heap.gc().full_collections - fulls, 2);
  EXPECT_TRUE(table.matches_model());
}

TEST(Pretenuring, WithNoNurseryEveryCollectionIsFull) {
  const TestHeap heap({"--gc-nursery=none", "--gc-verify"});
  ChurningTable table(heap, 3000, 200);
  for (int round = 0; round < 3; ++round) {
    table.churn(20'000);
    heap.collect(TALLY_COLLECT_YOUNG);
    EXPECT_EQ(heap.space().footprint_bytes, table.live_bytes());
  }
  EXPECT_EQ(heap.gc().young_collections, 0);
  EXPECT_TRUE(table.matches_model());
}

}  // namespace
}  // namespace tally::test
