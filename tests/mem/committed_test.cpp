// The books' committed bytes against a count kept at the OS layer.

#include <gtest/gtest.h>
#include <tally/tally.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "api/heap.h"
#include "mem/counting_os.h"

namespace tally {
namespace {

// A heap of pointer-free blobs, which are alive while they are in `kept`.
class BlobHeap {
 public:
  BlobHeap(CountingOs& os, std::uint64_t limit_bytes) : os_(os) {
    tally_options options;
    options.gc.limit_bytes = limit_bytes;
    if (create_heap(options, os, &heap_) != TALLY_OK) return;
    const tally_type_info info{.name = "blob"};
    blob_ = tally_type_register(heap_, &info);
    self_ = blob_ != 0 ? tally_attach(heap_) : nullptr;
    if (self_ != nullptr) tally_stack_roots_set(self_, visit_kept, &kept);
  }
  BlobHeap(const BlobHeap&) = delete;
  ~BlobHeap() { tally_heap_destroy(heap_); }

  [[nodiscard]] bool usable() const { return self_ != nullptr; }
  [[nodiscard]] tally_stats stats() const { return tally_stats_read(heap_); }
  void collect(tally_collect_kind kind) { tally_collect(self_, kind); }

  // Checks that the blob is zeroed, then dirties it.
  bool add(std::size_t size, bool non_movable = false) {
    if (!usable()) return false;
    void* blob = non_movable ? tally_alloc_non_movable(self_, blob_, size) : tally_alloc(self_, blob_, size);
    if (blob == nullptr) return false;
    static const std::vector<char> zeros(8 * kMiB);
    char* body = static_cast<char*>(blob) + sizeof(tally_header);
    EXPECT_EQ(std::memcmp(body, zeros.data(), size - sizeof(tally_header)), 0);
    std::memset(body, 0xff, size - sizeof(tally_header));
    kept.push_back(blob);
    return true;
  }

  [[nodiscard]] testing::AssertionResult agrees_with_os() const {
    const std::uint64_t booked = stats().total.committed_bytes;
    if (booked == os_.held_bytes()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the books have " << booked << " and the OS " << os_.held_bytes();
  }

  std::vector<void*> kept;

 private:
  static void visit_kept(tally_visitor* visitor, void* data) {
    auto& blobs = *static_cast<std::vector<void*>*>(data);
    tally_visit_refs(visitor, blobs.data(), blobs.size());
  }

  CountingOs& os_;
  tally_heap* heap_ = nullptr;
  tally_mutator* self_ = nullptr;
  tally_type blob_ = 0;
};

class Committed : public testing::TestWithParam<std::size_t> {
 protected:
  void TearDown() override {
    EXPECT_EQ(os.held_bytes(), 0);
    EXPECT_EQ(os.reserved_bytes(), 0);
  }

  CountingOs os{GetParam()};
};

TEST_P(Committed, OnlyALargeHeapsFullChunksAreMergedIntoHugePages) {
  BlobHeap heap(os, 0);
  const auto grow_to = [&](std::size_t bytes) {
    while (heap.kept.size() * 4000 < bytes) ASSERT_TRUE(heap.add(4000));
    for (int time = 0; time < 3; ++time) heap.collect(TALLY_COLLECT_FULL);
    EXPECT_TRUE(heap.agrees_with_os());
  };
  grow_to(5 * kMiB);
  EXPECT_EQ(os.merged_bytes(), 0);
  grow_to(21 * kMiB);
  EXPECT_EQ(os.merged_bytes(), kChunkBytes);
}

TEST_P(Committed, EqualsTheOsCountWhileLargeObjectsComeAndGo) {
  BlobHeap heap(os, 0);
  for (int round = 0; round < 4; ++round) {
    for (int i = 0; i < 1000; ++i) ASSERT_TRUE(heap.add(50'000));
    ASSERT_TRUE(heap.agrees_with_os());
    EXPECT_GE(heap.stats().spaces[TALLY_SPACE_HUMONGOUS].committed_bytes, 50'000'000);
    heap.kept.clear();
    heap.collect(TALLY_COLLECT_FULL);
    ASSERT_TRUE(heap.agrees_with_os());
    EXPECT_LT(heap.stats().total.committed_bytes, 8 * kMiB);
    heap.collect(TALLY_COLLECT_COMPACT);
    ASSERT_TRUE(heap.agrees_with_os());
    EXPECT_EQ(heap.stats().heap.committed_bytes, 0);
    EXPECT_EQ(os.reserved_bytes(), 0);
  }
}

// Each phase fills the limit with another size, so memory has to pass from each space to each other.
TEST_P(Committed, EqualsTheOsCountWhileMemoryPassesBetweenSpaces) {
  constexpr std::uint64_t kLimit = 16 * kMiB;
  BlobHeap heap(os, kLimit);
  std::mt19937 random(1);
  for (const std::size_t largest : {500, 400'000, 3000, 2'000'000, 16'000, 300'000, 700}) {
    for (const bool non_movable : {false, true}) {
      while (heap.add(largest / 2 + random() % (largest / 2), non_movable)) {
      }
      ASSERT_TRUE(heap.agrees_with_os());
      EXPECT_LE(os.held_bytes(), kLimit);
      EXPECT_GT(heap.stats().heap.footprint_bytes, kLimit / 4 * 3) << "objects of up to " << largest << " bytes";
      heap.kept.clear();
    }
  }
}

TEST_P(Committed, EqualsTheOsCountWhereverTheOsStartsToRefuse) {
  for (std::uint64_t granted = 0;; ++granted) {
    os.refuse_after(granted);
    BlobHeap heap(os, 0);
    if (!heap.usable()) continue;
    bool refused = false;
    for (std::size_t i = 0; i < 12'000 && !refused; ++i)
      refused = !heap.add(i % 3000 == 0 ? 3 * kMiB : 100, i % 7 == 0);
    ASSERT_TRUE(heap.agrees_with_os());

    os.refuse_after(UINT64_MAX);
    ASSERT_TRUE(heap.add(kMiB) && heap.add(100));
    heap.collect(TALLY_COLLECT_FULL);
    ASSERT_EQ(heap.stats().heap.footprint_objects, heap.kept.size());
    if (!refused) break;
  }
}

INSTANTIATE_TEST_SUITE_P(PageSizes, Committed, testing::Values(4 * kKiB, 16 * kKiB, 64 * kKiB));

}  // namespace
}  // namespace tally
