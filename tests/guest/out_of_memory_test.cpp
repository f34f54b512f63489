#include <gtest/gtest.h>

#include <csetjmp>
#include <tally/guest.hpp>

#include "support/test_heap.h"

namespace tally::test {
namespace {

// A heap of the C++ API, with a list of kilobyte nodes.
class Handler : public testing::Test {
 protected:
  static api::Options make_limited() {
    api::Options options;
    require(options.set("mem-limit", "16M"));
    return options;
  }
  std::size_t fill(std::size_t most = SIZE_MAX) {
    std::size_t count = 0;
    for (Node* node = nullptr; count < most && (node = self_.make(type_, kKiB)) != nullptr; ++count) {
      node->next = list_;
      list_ = node;
    }
    return count;
  }

  Heap heap_{make_limited()};
  Type<Node> type_ = heap_.register_type<Node>({.name = "node", .refs = TALLY_REF(Node, next)});
  Mutator self_{heap_};
  Root<Node> list_{self_};
};

constexpr std::size_t kNearlyFull = 14 * kMiB;
constexpr int kRounds = 100;

TEST_F(Handler, TheHandlerRunsLastAndIsToldWhy) {
  int calls = 0;
  const OutOfMemoryHandler handler(heap_, [&](const tally_oom_info& info) {
    ++calls;
    EXPECT_EQ(heap_.timing(TALLY_CAUSE_LAST_RESORT).count, 1);
    EXPECT_EQ(std::tuple(info.heap, info.self, info.type, info.attempt, info.request_bytes, info.limit_bytes),
              std::tuple(heap_.get(), self_.get(), type_.id, 1, kKiB, 16 * kMiB));
    EXPECT_EQ(info.committed_bytes, heap_.stats().total.committed_bytes);
    EXPECT_TRUE(std::string(last_error()).starts_with("out of memory: no room for a `node` of 1024 bytes"));
    // Another thread can collect meanwhile, so the world runs and no lock is held.
    const NativeScope waiting(self_);
    std::thread([&] {
      const Mutator other(heap_);
      other.collect();
    }).join();
  });
  EXPECT_GT(fill() * kKiB, kNearlyFull);
  EXPECT_EQ(calls, 1);
}

TEST_F(Handler, TheHandlerMayFreeMemory) {
  int calls = 0;
  const OutOfMemoryHandler handler(heap_, [&](const tally_oom_info&) {
    list_ = nullptr;
    return ++calls <= 3;
  });
  EXPECT_GT(fill() * kKiB, 4 * kNearlyFull);
  EXPECT_EQ(calls, 4);
}

TEST_F(Handler, TheHandlerMayRaiseTheLimitStepByStep) {
  std::uint32_t attempts = 0;
  const OutOfMemoryHandler handler(heap_, [&](const tally_oom_info& info) {
    attempts = info.attempt;
    return set_limit(heap_, info.limit_bytes + kMiB);
  });
  EXPECT_NE(self_.make(type_, 40 * kMiB), nullptr);
  EXPECT_EQ(limit(heap_).bytes, (16 + attempts) * kMiB);
  EXPECT_LE(limit(heap_).bytes, 42 * kMiB);
}

TEST_F(Handler, RetriesThatBringNoRoomEnd) {
  int calls = 0;
  const OutOfMemoryHandler handler(heap_, [&](const tally_oom_info&) { return ++calls != 0; });
  EXPECT_EQ(self_.make(type_, SIZE_MAX), nullptr);
  EXPECT_EQ(calls, 8);
}

TEST_F(Handler, TheHandlerIsNotCalledFromItself) {
  int calls = 0;
  const OutOfMemoryHandler handler(heap_, [&](const tally_oom_info&) {
    ++calls;
    EXPECT_EQ(self_.make(type_, 20 * kMiB), nullptr);
    heap_.open_reserve();
    EXPECT_NE(self_.make(type_, kKiB), nullptr);
  });
  fill();
  EXPECT_EQ(calls, 1);
}

TEST_F(Handler, MisuseAndTheOtherSpacesDoNotCallTheHandler) {
  const OutOfMemoryHandler handler(heap_, [](const tally_oom_info&) { ADD_FAILURE(); });
  EXPECT_EQ(self_.make(type_, 4), nullptr);
  EXPECT_EQ(tally_alloc_non_movable(self_.get(), 99, 32), nullptr);
  EXPECT_EQ(Pool(heap_.get(), TALLY_SPACE_MANUAL).try_allocate(17 * kMiB), nullptr);
  EXPECT_EQ(tally_arena_alloc(tally_arena_new(heap_.get()), 17 * kMiB), nullptr);
  EXPECT_EQ(tally_code_alloc(heap_.get(), 17 * kMiB), nullptr);
  EXPECT_EQ(tally_external_declare(self_.get(), 17 * kMiB), TALLY_ERROR_OUT_OF_MEMORY);
}

TEST_F(Handler, TheHeapRecoversFromAHundredThrows) {
  const OutOfMemoryHandler handler(heap_, [](const tally_oom_info&) { throw std::bad_alloc(); });
  const tally_root* const top = tally_root_mark(self_.get()).impl_top;
  for (int round = 0; round < kRounds; ++round) {
    list_ = nullptr;
    ASSERT_THROW(fill(), std::bad_alloc);
    ASSERT_GT(heap_.stats(type_).live_bytes, kNearlyFull);
  }
  EXPECT_THROW(static_cast<void>(self_.make_uninit(type_, kMiB)), std::bad_alloc);
  EXPECT_THROW(static_cast<void>(self_.make_non_movable(type_, kMiB)), std::bad_alloc);
  EXPECT_THROW(static_cast<void>(self_.resize(list_.get(), kMiB)), std::bad_alloc);
  EXPECT_EQ(tally_root_mark(self_.get()).impl_top, top);
}

// Each round fails deeper in the stack than the last, where an abandoned handler call could pass for a running one.
[[gnu::noinline]] void at_depth(int depth, const std::function<void()>& work) {
  if (depth == 0) return work();
  at_depth(depth - 1, work);
  asm volatile("");  // No tail call.
}

TEST_F(Handler, TheHeapRecoversFromAHundredJumps) {
  static std::jmp_buf landing;
  tally_oom_handler_set(heap_.get(), [](const tally_oom_info*, void*) -> bool { std::longjmp(landing, 1); }, nullptr);
  const std::function<void()> hoard = [&] { fill(); };
  const std::function<void()> grow = [&] { static_cast<void>(self_.resize(list_.get(), kMiB)); };
  const auto jumps_out = [&](int depth, const std::function<void()>& work) {
    const tally_root_position mark = tally_root_mark(self_.get());
    if (setjmp(landing) == 0) {
      at_depth(depth, work);
      return false;
    }
    tally_root_rewind(self_.get(), mark);
    return true;
  };
  for (int round = 0; round < kRounds; ++round) {
    list_ = nullptr;
    ASSERT_TRUE(jumps_out(30 * round, hoard));
    ASSERT_GT(heap_.stats(type_).live_bytes, kNearlyFull);
  }
  EXPECT_TRUE(jumps_out(0, grow));
  list_ = nullptr;
  trim(self_);
  EXPECT_EQ(heap_.stats().heap.committed_bytes, 0);
}

TEST_F(Handler, AResizedObjectOutlivesTheHandlersCollections) {
  const OutOfMemoryHandler handler(heap_, [&](const tally_oom_info& info) {
    trim(MutatorRef(info.self));
    fill(1000);
    return set_limit(heap_, 64 * kMiB);
  });
  Node* unrooted = self_.make(type_);
  unrooted->number = 42;
  EXPECT_EQ(self_.resize(unrooted, 20 * kMiB)->number, 42);
}

}  // namespace
}  // namespace tally::test
