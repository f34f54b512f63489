#include <gmock/gmock.h>

#include <atomic>
#include <mutex>

#include "api/heap.h"
#include "mem/counting_os.h"
#include "service/support.h"

namespace tally::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Keeps the level of each call, negated for a falling one.
class Watch {
 public:
  Watch(tally_heap* heap, tally_threshold_info info) : heap_(heap) {
    info.data = this;
    info.callback = [](const tally_crossing* crossing, void* data) {
      auto* watch = static_cast<Watch*>(data);
      const std::scoped_lock lock(watch->mutex_);
      const auto bytes = static_cast<std::int64_t>(crossing->bytes);
      watch->calls_.push_back(crossing->rising ? bytes : -bytes);
    };
    threshold_ = tally_threshold_add(heap, &info);
    require(threshold_ != nullptr);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { tally_threshold_remove(heap_, threshold_); }

  std::vector<std::int64_t> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(calls_, {});
  }
  std::vector<std::int64_t> check() {
    tally_thresholds_check(heap_);
    return take();
  }

 private:
  tally_heap* heap_;
  tally_threshold* threshold_;
  std::mutex mutex_;
  std::vector<std::int64_t> calls_;
};

TEST(Thresholds, CallOnceOnTheWayUpAndOnceWellBelow) {
  const TestHeap heap;
  Watch watch(heap.get(), {.scope = TALLY_SCOPE_HEAP, .level = TALLY_LEVEL_LIVE, .bytes = 8000});
  const auto hold = [&](std::size_t bytes) {
    const Rooted<void> blob(heap.self(), tally_alloc(heap.self(), kBlob, bytes));
    heap.collect();
    return watch.check();
  };
  EXPECT_THAT(hold(7992), IsEmpty());
  EXPECT_THAT(hold(8000), ElementsAre(8000));
  EXPECT_THAT(hold(9000), IsEmpty());
  EXPECT_THAT(hold(7000), IsEmpty());
  EXPECT_THAT(hold(6992), ElementsAre(-6992));
  EXPECT_THAT(hold(7992), IsEmpty());
  EXPECT_THAT(hold(8008), ElementsAre(8008));
}

TEST(Thresholds, SeeANewPeakThatIsOverBeforeTheCheckButNotAnOldOne) {
  const TestHeap heap;
  const Rooted<Node> node(heap.self(), new_node(heap.self()));
  Watch early(heap.get(), {.scope = TALLY_SCOPE_HEAP, .bytes = 50'000});
  tally_alloc(heap.self(), kBlob, 100'000);
  heap.collect();
  Watch late(heap.get(), {.scope = TALLY_SCOPE_HEAP, .bytes = 50'000});
  EXPECT_THAT(early.check(), ElementsAre(100'032, -32));
  EXPECT_THAT(late.check(), IsEmpty());
}

TEST(Thresholds, WatchTheirOwnScopeAndLevel) {
  const TestHeap heap;
  new_node(heap.self());
  Watch footprint(heap.get(), {.scope = TALLY_SCOPE_SPACE, .space = TALLY_SPACE_OBJECT, .bytes = 64});
  Watch committed(heap.get(), {.scope = TALLY_SCOPE_SPACE, .level = TALLY_LEVEL_COMMITTED, .bytes = 64});
  Watch other(heap.get(), {.scope = TALLY_SCOPE_SPACE, .space = TALLY_SPACE_HUMONGOUS, .bytes = 1});
  EXPECT_THAT(footprint.check(), IsEmpty());
  EXPECT_THAT(committed.check(), ElementsAre(heap.space().committed_bytes));
  EXPECT_THAT(other.check(), IsEmpty());
  Watch non_heap(heap.get(), {.scope = TALLY_SCOPE_NON_HEAP, .bytes = 1});
  EXPECT_THAT(non_heap.check(), ElementsAre(heap.stats().non_heap.footprint_bytes));
  Watch total(heap.get(), {.bytes = 1});
  EXPECT_THAT(total.check(), ElementsAre(heap.stats().total.footprint_bytes));
}

TEST(Thresholds, AreCheckedByATimerThreadThatExistsOnlyForThem) {
  const TestHeap heap;
  for (int round = 0; round < 2; ++round) {
    wait_until([] { return timer_threads() == 0; });
    Watch watch(heap.get(), {.scope = TALLY_SCOPE_HEAP, .bytes = 1});
    new_node(heap.self());
    wait_until([&] { return !watch.take().empty(); });
    EXPECT_EQ(timer_threads(), 1);
  }
}

TEST(Thresholds, ACallbackMayRemoveItselfAndCheckAgain) {
  struct Once {
    tally_heap* heap = nullptr;
    std::atomic<tally_threshold*> threshold = nullptr;
    std::atomic<int> calls = 0;
  } once;
  const TestHeap heap;
  once.heap = heap.get();
  const auto remove = [](const tally_crossing*, void* data) {
    auto* state = static_cast<Once*>(data);
    tally_thresholds_check(state->heap);
    tally_threshold_remove(state->heap, state->threshold);
    ++state->calls;
  };
  const tally_threshold_info info{.scope = TALLY_SCOPE_HEAP, .bytes = 1, .callback = remove, .data = &once};
  once.threshold = tally_threshold_add(heap.get(), &info);
  Watch next(heap.get(), {.scope = TALLY_SCOPE_HEAP, .bytes = 1});
  new_node(heap.self());
  EXPECT_THAT(next.check(), ElementsAre(32));
  heap.collect();
  EXPECT_THAT(next.check(), ElementsAre(0));
  EXPECT_EQ(once.calls, 1);
}

void ignore(const tally_crossing* /*crossing*/, void* /*data*/) {}

TEST(Thresholds, ComeAndGoOnManyThreadsWhileTheHeapCollects) {
  const TestHeap heap({"--gc-trigger=every:100"});
  const tally_threshold_info left_for_the_heap{.bytes = 1, .callback = ignore};
  ASSERT_NE(tally_threshold_add(heap.get(), &left_for_the_heap), nullptr);
  heap.run_threads(3, [&](tally_mutator* self, std::size_t) {
    for (int round = 0; round < 100; ++round) {
      Watch watch(heap.get(), {.bytes = 1});
      make_garbage(self, 100);
      EXPECT_EQ(watch.check().size(), 1);
    }
  });
}

TEST(Thresholds, ABadOneIsRefusedWithTheReason) {
  const TestHeap heap;
  const std::vector<std::pair<tally_threshold_info, const char*>> cases{
      {{.bytes = 1}, "needs a callback"},
      {{.callback = ignore}, "above zero"},
      {{.bytes = 1, .clear_bytes = 2, .callback = ignore}, "`clear_bytes`"},
      {{.scope = TALLY_SCOPE_SPACE, .space = TALLY_SPACE_COUNT, .bytes = 1, .callback = ignore}, "no tally_space"},
      {{.space = TALLY_SPACE_CODE, .bytes = 1, .callback = ignore}, "TALLY_SCOPE_SPACE"},
      {{.scope = TALLY_SCOPE_NON_HEAP, .level = TALLY_LEVEL_LIVE, .bytes = 1, .callback = ignore}, "live bytes"},
  };
  for (const auto& [info, reason] : cases) {
    EXPECT_EQ(tally_threshold_add(heap.get(), &info), nullptr);
    EXPECT_THAT(tally_last_error(), HasSubstr(reason));
  }
  EXPECT_EQ(tally_threshold_add(heap.get(), nullptr), nullptr);
}

TEST(Thresholds, ARefusedThreadIsAnErrorThatLeavesNothingBehind) {
  CountingOs os(0);
  tally_heap* created = nullptr;
  ASSERT_EQ(create_heap(*make_options(), os, &created), TALLY_OK);
  const OwnedHeap heap(created, tally_heap_destroy);
  const std::uint64_t held = os.held_bytes();
  const tally_threshold_info info{.bytes = 1, .callback = ignore};
  for (const auto& [granted, reason] : {std::pair(0, "no room"), std::pair(1, "timer thread")}) {
    os.refuse_after(granted);
    EXPECT_EQ(tally_threshold_add(heap.get(), &info), nullptr);
    EXPECT_THAT(tally_last_error(), HasSubstr(reason));
    EXPECT_EQ(os.held_bytes(), held);
  }
}

}  // namespace
}  // namespace tally::test
