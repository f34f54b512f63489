// Safepoints, threads' lives, and mutators that race with no lock between them.
#include <gtest/gtest.h>

#include <atomic>

#include "support/latch.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

TEST(Safepoints, ALoopThatOnlyPollsLetsOthersCollect) {
  const TestHeap heap({"--gc-nursery=copying"});
  std::atomic<bool> is_polling = false;
  std::atomic<bool> is_done = false;
  heap.run_threads(2, [&](tally_mutator* self, std::size_t index) {
    if (index == 0) {
      is_polling.wait(false);
      tally_collect(self, TALLY_COLLECT_YOUNG);
      is_done = true;
      return;
    }
    const Rooted<Node> node(self, new_node(self, 3));
    const Node* before = node.get();
    is_polling = true;
    is_polling.notify_one();
    while (!is_done) tally_poll(self);
    EXPECT_NE(node.get(), before);
    EXPECT_EQ(node->number, 3);
  });
}

TEST(Safepoints, AThreadThatHasLeftHasItsRootsUpdated) {
  const TestHeap heap({"--gc-nursery=copying"});
  const Rooted<Node> node(heap.self(), new_node(heap.self(), 3));
  const Node* before = node.get();
  heap.run_threads(1, [](tally_mutator* self, std::size_t) { tally_collect(self, TALLY_COLLECT_YOUNG); });
  EXPECT_NE(node.get(), before);
  EXPECT_EQ(node->number, 3);
  EXPECT_EQ(new_node(heap.self(), 4)->number, 4);
  EXPECT_EQ(heap.space().footprint_objects, 2);
}

TEST(Safepoints, EveryExplicitRequestCollectsWhatWasDeadBeforeIt) {
  const TestHeap heap;
  heap.run_threads(4, [&](tally_mutator* self, std::size_t) {
    const tally_type own = heap.add_type({.name = "own"});
    for (int round = 0; round < 100; ++round) {
      {
        const Rooted<void> object(self, tally_alloc(self, own, 16));
        tally_collect(self, TALLY_COLLECT_YOUNG);
      }
      tally_collect(self, TALLY_COLLECT_FULL);
      ASSERT_EQ(tally_type_stats_read(heap.get(), own).kept_objects, 0);
    }
  });
}

TEST(ThreadExit, DetachesWithoutReadingTheDeadStack) {
  const TestHeap heap;
  tally_leave(heap.self());
  for (const bool leaves_first : {false, true}) {
    std::thread([&] {
      tally_mutator* self = tally_attach(heap.get());
      Node* node = new_node(self);
      tally_root never_popped;
      tally_root_push(self, &never_popped, &node);
      tally_stack_roots_set(
          self, [](tally_visitor*, void*) { ADD_FAILURE() << "a dead thread's callback ran"; }, nullptr);
      if (leaves_first) tally_leave(self);
    }).join();
  }
  tally_enter(heap.self());
  heap.collect();
  EXPECT_EQ(heap.space().allocated_objects, 2);
  EXPECT_EQ(heap.space().freed_objects, 2);
}

TEST(ThreadExit, MayComeAfterTheHeapIsDestroyed) {
  OwnedHeap heap = make_heap();
  Latch attached(1);
  Latch destroyed(1);
  const std::jthread thread([&] {
    tally_leave(tally_attach(heap.get()));
    attached.count_down();
    destroyed.await();
    const TestHeap next;  // Perhaps at the same address.
    EXPECT_EQ(new_node(next.self(), 1)->number, 1);
  });
  attached.await();
  heap.reset();
  destroyed.count_down();
}

TEST(ThreadExit, ChurnUnderConstantCollectionLosesNoCount) {
  const TestHeap heap({"--gc-stress=50"});
  heap.run_threads(3, [&](tally_mutator* self, std::size_t) {
    tally_leave(self);
    for (int i = 0; i < 40; ++i) {
      std::thread([&] {
        tally_mutator* brief = tally_attach(heap.get());
        make_garbage(brief, 120);
        if (i % 3 == 0) tally_leave(brief);
        if (i % 2 == 0) tally_detach(brief);
      }).join();
    }
    tally_enter(self);
  });
  EXPECT_EQ(heap.space().allocated_objects, 3 * 40 * 120);
}

TEST(RacingMutators, SeeWholeObjectsThroughSharedSlotsAndHandles) {
  for (const char* nursery : {"--gc-nursery=in-place", "--gc-nursery=copying"}) {
    constexpr std::size_t kSlots = 64;
    const TestHeap heap({nursery, "--gc-trigger=every:3000", "--gc-verify"});
    const Rooted<Array> shared(heap.self(), new_array(heap.self(), kSlots));
    tally_handle* latest = tally_handle_new(heap.self(), nullptr);
    const auto is_whole = [](const void* found) {
      const auto* node = static_cast<const Node*>(found);
      return node == nullptr || node->next->number == ~node->number;
    };
    heap.run_threads(4, [&](tally_mutator* self, std::size_t index) {
      for (std::uint64_t i = 0; i < 30'000; ++i) {
        const Rooted<Node> inner(self, new_node(self, ~i));
        Node* outer = new_node(self, i);
        outer->next = inner.get();
        tally_store(self, shared.get(), &shared->slots()[(i + index) % kSlots], outer);
        tally_handle_set(self, latest, outer);
        ASSERT_TRUE(is_whole(tally_load(&shared->slots()[i * 7 % kSlots])) && is_whole(tally_handle_get(latest)));
      }
    });
    tally_handle_free(heap.self(), latest);
    heap.collect();
    EXPECT_EQ(heap.space().allocated_objects, 1 + 4 * 60'000);
    EXPECT_EQ(heap.space().live_objects, 1 + 2 * kSlots);
  }
}

TEST(RacingMutators, NoneFailsWhileTheLiveDataFits) {
  const TestHeap heap({"--mem-limit=4M"});
  heap.run_threads(8, [](tally_mutator* self, std::size_t) {
    for (int round = 0; round < 100; ++round) {
      Rooted<Node> list(self);
      ASSERT_EQ(grow_list(self, list, 2000), 2000) << tally_last_error();
      ASSERT_NE(tally_alloc(self, kBlob, 100'000), nullptr) << tally_last_error();
      ASSERT_TRUE(counts_down_from(list.get(), 2000));
    }
  });
}

// The collecting thread never waits for a helper to turn up, so this collects until one has.
TEST(ParallelTracing, TakesUpToTheThreadsAllowedAndCountsExactly) {
  for (const std::uint32_t allowed : {1, 3}) {
    const TestHeap heap({"--gc-threads=" + std::to_string(allowed)});
    const Rooted<Array> array(heap.self(), new_array(heap.self(), 200'000));
    for (std::size_t i = 0; i < 200'000; ++i) store_new_node(heap.self(), array, i, i);
    const EventLog log(heap.get());
    do {
      heap.collect();
      ASSERT_LE(log.ends().back().threads, allowed);
      ASSERT_EQ(tally_type_stats_read(heap.get(), kNode).live_objects, 200'000);
    } while (log.ends().back().threads < std::min(allowed, 2U));
  }
}

// Registers and removes one of each thing that may be registered at any time.
void register_and_remove(const TestHeap& heap) {
  struct Hooks {
    bool are_removed = false;  // Plain, so that TSan sees a callback that overlaps its removal.
    int open_collections = 0;
  } hooks;
  const tally_roots_fn roots = [](tally_visitor*, void* data) { EXPECT_FALSE(static_cast<Hooks*>(data)->are_removed); };
  const tally_listener_fn listener = [](const tally_gc_event* event, void* data) {
    int& open = static_cast<Hooks*>(data)->open_collections;
    if (event->event == TALLY_EVENT_COLLECTION_START) ++open;
    EXPECT_EQ(open, 1);
    if (event->event == TALLY_EVENT_COLLECTION_END) --open;
  };
  ASSERT_EQ(tally_roots_add(heap.get(), roots, &hooks), TALLY_OK);
  ASSERT_EQ(tally_listener_add(heap.get(), listener, &hooks), TALLY_OK);
  heap.add_type({.name = "late", .refs = TALLY_REF(Node, next)});
  tally_trigger_set(heap.get(), nullptr, nullptr);
  std::this_thread::yield();
  tally_listener_remove(heap.get(), listener, &hooks);
  tally_roots_remove(heap.get(), roots, &hooks);
  hooks.are_removed = true;
  EXPECT_EQ(hooks.open_collections, 0);
}

TEST(Registration, IsSafeFromAnyThreadWhileOthersCollect) {
  const TestHeap heap({"--gc-trigger=every:20"});
  std::atomic<int> registering = 2;
  heap.run_threads(3, [&](tally_mutator* self, std::size_t index) {
    if (index == 0) {
      while (registering > 0) new_node(self);
      return;
    }
    if (index == 1) tally_leave(self);
    for (int round = 0; round < 200; ++round) {
      register_and_remove(heap);
      if (index == 2) tally_poll(self);
    }
    --registering;
  });
  EXPECT_STREQ(tally_type_stats_read(heap.get(), kBlob + 400).name, "late");
}

}  // namespace
}  // namespace tally::test
