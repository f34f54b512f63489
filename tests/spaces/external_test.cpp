#include <gmock/gmock.h>

#include <deque>
#include <random>
#include <tally/external.hpp>

#include "spaces/heap_on.h"
#include "support/poller.h"

namespace tally::test {
namespace {

constexpr std::size_t kMegabyte = 1'000'000;

void count_release(void* counter) { ++*static_cast<std::atomic<int>*>(counter); }

void drop_wrappers(tally_mutator* self, int count, std::atomic<int>& released) {
  for (int i = 0; i < count; ++i) {
    require(tally_external_tie(self, new_node(self), kMegabyte, count_release, &released) != nullptr);
  }
}

TEST(External, DeadWrappersStayBoundedWithFewFullCollections) {
  for (const Flags& flags : {Flags{}, Flags{"--mem-limit=16M"}, Flags{"--gc-nursery=copying"}}) {
    std::atomic<int> released = 0;
    {
      const TestHeap heap(flags);
      drop_wrappers(heap.self(), 10'000, released);
      EXPECT_LT(heap.space(TALLY_SPACE_EXTERNAL).peak_bytes, 16 * kMegabyte);
      EXPECT_EQ(heap.space(TALLY_SPACE_EXTERNAL).freed_objects, static_cast<std::uint64_t>(released));
      EXPECT_LT(heap.gc().collections, 2000U);
      EXPECT_LT(heap.gc().full_collections, 50U);
    }
    EXPECT_EQ(released, 10'000);
  }
}

TEST(External, WrappersThatDieOldStayBoundedToo) {
  for (const char* flag : {"--mem-limit=1G", "--mem-limit=48M", "--gc-trigger=growth"}) {
    const TestHeap heap({flag});
    const Rooted<Array> recent(heap.self(), new_array(heap.self(), 20));
    for (std::size_t i = 0; i < 3000; ++i) {
      store_new_node(heap.self(), recent, i % 20, i);
      ASSERT_NE(tally_external_tie(heap.self(), recent->slots()[i % 20], kMegabyte, nullptr, nullptr), nullptr) << i;
    }
    EXPECT_LT(heap.space(TALLY_SPACE_EXTERNAL).peak_bytes, 80 * kMegabyte) << flag;
    EXPECT_LT(heap.gc().full_collections, 500U) << flag;
  }
}

TEST(External, TiesFollowTheirOwnersAndAgreeWithAModel) {
  struct Tie {
    tally_external* handle = nullptr;
    std::size_t bytes = 0;
    bool is_dead = false;
    std::atomic<int> releases = 0;
  };
  for (const char* flag : {"--gc-nursery=copying", "--gc-nursery=in-place", "--gc-stress=20"}) {
    std::deque<Tie> ties;
    const TestHeap heap({flag});
    tally_mutator* self = heap.self();
    std::array<Tie*, 50> tie_of{};
    const Rooted<Array> owners(self, new_array(self, tie_of.size()));
    std::mt19937 random(1);
    Count allocated;
    for (int step = 1; step <= 3000; ++step) {
      const std::size_t index = random() % tie_of.size();
      const std::size_t bytes = random() % 100'000;
      Tie*& tie = tie_of[index];
      if (tie != nullptr && random() % 8 == 0) {
        tally_external_untie(self, std::exchange(tie, nullptr)->handle);
      } else if (tie != nullptr && random() % 4 == 0) {
        ASSERT_EQ(tally_external_resize(self, tie->handle, tie->bytes = bytes), TALLY_OK);
        allocated += Count::one(bytes);
      } else {
        void* owner = random() % 8 == 0 ? tally_alloc_non_movable(self, kBlob, 64)
                                        : tally_alloc(self, kBlob, random() % 16 == 0 ? 20'000 : 8 + random() % 99);
        tally_store(self, owners.get(), &owners->slots()[index], owner);
        if (tie != nullptr) tie->is_dead = true;
        tie = &ties.emplace_back();
        tie->handle = tally_external_tie(self, owner, tie->bytes = bytes, count_release, &tie->releases);
        allocated += Count::one(bytes);
      }
      if (step % 30 == 0) heap.collect(TALLY_COLLECT_YOUNG);
      if (step % 500 != 0) continue;
      heap.collect(TALLY_COLLECT_COMPACT);
      Count live;
      for (const Tie* kept : tie_of) live += kept == nullptr ? Count{} : Count::one(kept->bytes);
      const tally_space_stats stats = heap.space(TALLY_SPACE_EXTERNAL);
      ASSERT_EQ((Count{stats.allocated_bytes, stats.allocated_objects}), allocated) << flag;
      ASSERT_EQ((Count{stats.footprint_bytes, stats.footprint_objects}), live) << flag;
      ASSERT_EQ(stats.committed_bytes, live.bytes);
      for (const Tie& each : ties) ASSERT_EQ(each.releases, each.is_dead ? 1 : 0) << flag;
    }
  }
}

TEST(External, ThreadsTieWhileOneReads) {
  std::atomic<int> released = 0;
  const TestHeap heap;
  Poller poller(heap.get());
  heap.run_threads(3, [&](tally_mutator* self, std::size_t) { drop_wrappers(self, 1000, released); });
  heap.collect();
  EXPECT_EQ(poller.stop(), "");
  EXPECT_EQ(released, 3000);
  EXPECT_EQ(heap.space(TALLY_SPACE_EXTERNAL).freed_bytes, 3000 * kMegabyte);
}

TEST(External, DeclaredBytesCountTowardTheLimitAndTheTrigger) {
  const TestHeap heap({"--mem-limit=8M"});
  const MutatorRef self(heap.self());
  std::uint64_t seen = 0;
  tally_trigger_set(
      heap.get(),
      [](const tally_trigger_info* info, void* data) {
        *static_cast<std::uint64_t*>(data) = info->footprint_bytes;
        return TALLY_COLLECT_NONE;
      },
      &seen);
  new_node(heap.self());
  {
    const ExternalBytes held(self, 6 * kMiB);
    new_node(heap.self());
    EXPECT_EQ(seen, 6 * kMiB + sizeof(Node));
    EXPECT_FALSE(ExternalBytes(self, 3 * kMiB));
    EXPECT_THAT(last_error(), testing::HasSubstr("in the `external` space"));
    for (const std::size_t size : kAbsurdSizes) EXPECT_FALSE(ExternalBytes(self, size));
    EXPECT_EQ(heap.gc().collections, 0U);
    EXPECT_EQ(tally_alloc(heap.self(), kBlob, 3 * kMiB), nullptr);
    EXPECT_EQ(tally_external_retract(heap.get(), kMiB), TALLY_ERROR_INVALID);
  }
  EXPECT_EQ(tally_external_retract(heap.get(), 0), TALLY_ERROR_INVALID);
  EXPECT_NE(tally_alloc(heap.self(), kBlob, 3 * kMiB), nullptr);
  ModelBooks model;
  model.allocate(6 * kMiB);
  model.free(6 * kMiB);
  EXPECT_TRUE(model.match(heap.get(), TALLY_SPACE_EXTERNAL));
}

TEST(External, AResourceDiesWithItsOwnerOrStaysWithTheCaller) {
  const TestHeap heap({"--mem-limit=8M"});
  const MutatorRef self(heap.self());
  const auto witness = std::make_shared<int>();
  auto resource = std::make_unique<std::shared_ptr<int>>(witness);
  Node outside{};
  EXPECT_EQ(tie_external(self, &outside, 1, resource), nullptr);
  EXPECT_EQ(tie_external(self, new_node(heap.self()), 9 * kMiB, resource), nullptr);
  tally_external* tie = tie_external(self, new_node(heap.self()), kMiB, resource);
  EXPECT_EQ(tally_external_resize(heap.self(), tie, SIZE_MAX), TALLY_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(heap.space(TALLY_SPACE_EXTERNAL).footprint_bytes, kMiB);
  EXPECT_EQ(witness.use_count(), 2);
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(witness.use_count(), 1);
}

}  // namespace
}  // namespace tally::test
