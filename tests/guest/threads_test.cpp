// Threads of a host that knows nothing of Tally: they mask signals, block, and exit untidily.

#include <gtest/gtest.h>
#include <poll.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "guest/process.h"
#include "support/latch.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

TEST(Signals, CollectionsNeedNoneAndInterruptNobody) {
  const auto handlers = [] {
    std::vector<sighandler_t> all;
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  const TestHeap heap({"--gc-threads=2"});
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  std::atomic<bool> done = false;
  std::atomic<int> ready = 0;
  heap.run_threads(3, [&](tally_mutator* self, std::size_t index) {
    Rooted<Node> list(self);
    grow_list(self, list, 20'000);
    if (index == 0) {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, nullptr);
      for (++ready; !done;) make_garbage(self, 100);
    } else if (index == 1) {
      tally_leave(self);
      ++ready;
      pollfd readable{.fd = pipe_ends[0], .events = POLLIN, .revents = 0};
      EXPECT_EQ(poll(&readable, 1, -1), 1) << std::strerror(errno);
      tally_enter(self);
    } else {
      while (ready != 2) tally_poll(self);
      for (int i = 0; i < 20; ++i) tally_collect(self, TALLY_COLLECT_COMPACT);
      done = true;
      EXPECT_EQ(write(pipe_ends[1], "", 1), 1);
    }
    EXPECT_TRUE(counts_down_from(list.get(), 20'000));
  });
  EXPECT_EQ(handlers(), before);
}

constexpr std::size_t kNodesAtExit = 30;

// Leaves with roots pushed, in a frame that ends.
[[gnu::noinline]] void leave_untidily(tally_mutator* self) {
  std::array<Node*, kNodesAtExit> nodes{};
  std::array<tally_root, kNodesAtExit> never_popped{};
  for (std::size_t i = 0; i < kNodesAtExit; ++i) {
    nodes[i] = new_node(self);
    tally_root_push(self, &never_popped[i], &nodes[i]);
  }
  tally_leave(self);
}

// Writes over the frames that have ended, and says whether anything else wrote there while `meanwhile` ran.
[[gnu::noinline]] bool keeps_its_stack(std::uint64_t filling, const std::function<void()>& meanwhile) {
  std::array<volatile std::uint64_t, 1024> words;
  for (auto& word : words) word = filling;
  meanwhile();
  return std::ranges::all_of(words, [&](const auto& word) { return word == filling; });
}

TEST(ThreadExit, ACollectionIgnoresTheFramesOfAThreadThatLeftWithRootsPushed) {
  const TestHeap heap({"--gc-stress=1000", "--gc-verify"});
  const Rooted<Array> array(heap.self(), new_array(heap.self(), 10'000));
  for (const std::uint64_t filling : {std::uint64_t{0x0101010101010101}, address_of(array.get()) + 64}) {
    Latch overwritten(1);
    Latch collected(1);
    tally_leave(heap.self());
    std::jthread thread([&] {
      leave_untidily(tally_attach(heap.get()));
      EXPECT_TRUE(keeps_its_stack(filling, [&] {
        overwritten.count_down();
        collected.await();
      }));
    });
    overwritten.await();
    tally_enter(heap.self());
    make_garbage(heap.self(), 3000);
    collected.count_down();
    thread.join();
    heap.collect();
    EXPECT_EQ(heap.space().live_objects, 0);
  }
}

TEST(ThreadExit, ALeftThreadsVariableStillFollowsOtherThreadsAssignments) {
  const TestHeap heap({"--gc-stress=10", "--gc-verify"});
  Rooted<Node> list(heap.self());
  heap.run_threads(1, [&](tally_mutator* self, std::size_t) { grow_list(self, list, 200); });
  EXPECT_TRUE(counts_down_from(list.get(), 200));
}

void allocate_at_exit(tally_mutator* self) {
  Rooted<Node> list(self);
  grow_list(self, list, kNodesAtExit);
  EXPECT_TRUE(counts_down_from(list.get(), kNodesAtExit));
}

TEST(ThreadExit, DestructorsMayAllocateWhileOthersCollect) {
  const TestHeap heap({"--gc-stress=50"});
  // Made after Tally's own key, so that their destructors run after its first turn.
  pthread_key_t uses_its_mutator{};
  pthread_key_t attaches{};
  pthread_key_create(&uses_its_mutator, [](void* self) { allocate_at_exit(static_cast<tally_mutator*>(self)); });
  pthread_key_create(&attaches, [](void* owner) { allocate_at_exit(tally_attach(static_cast<tally_heap*>(owner))); });
  struct AtExit {
    ~AtExit() { allocate_at_exit(self); }
    tally_mutator* self;
  };
  const std::vector<std::function<void()>> lives = {
      [&] { pthread_setspecific(attaches, heap.get()); },
      [&] { pthread_setspecific(uses_its_mutator, tally_attach(heap.get())); },
      [&] { thread_local const AtExit at_exit{tally_attach(heap.get())}; },
      [&] { leave_untidily(tally_attach(heap.get())); },
      [&] {
        tally_leave(tally_attach(heap.get()));
        pthread_setspecific(attaches, heap.get());
      },
  };
  constexpr std::size_t kSpawners = 3;
  constexpr std::size_t kThreadsEach = 60;
  heap.run_threads(kSpawners, [&](tally_mutator* self, std::size_t index) {
    for (std::size_t i = 0; i < kThreadsEach; ++i) {
      std::thread thread(lives[(i + index) % lives.size()]);
      tally_collect(self, TALLY_COLLECT_COMPACT);
      tally_leave(self);
      thread.join();
      tally_enter(self);
    }
  });
  heap.collect();
  EXPECT_EQ(heap.space().allocated_objects, kSpawners * kThreadsEach * kNodesAtExit);
  EXPECT_EQ(heap.space().footprint_objects, 0);
}

TEST(ThreadExit, ADestructorsFramesAreScannedConservatively) {
  const OwnedHeap heap = make_heap({"--gc-stress=1", "--gc-verify"});
  const tally_type_info node{.name = "node", .refs = TALLY_REF(Node, next)};
  ASSERT_EQ(tally_type_register(heap.get(), &node), kNode);
  ASSERT_EQ(tally_scan_conservatively(heap.get(), TALLY_SCAN_THREADS), TALLY_OK);
  pthread_key_t key{};
  pthread_key_create(&key, [](void* owner) {
    tally_mutator* self = tally_attach(static_cast<tally_heap*>(owner));
    const Node* unrooted = new_node(self, 7);
    make_garbage(self, 3);
    EXPECT_EQ(unrooted->number, 7);
  });
  for (const bool leaves : {false, true}) {
    std::thread([&] {
      tally_mutator* self = tally_attach(heap.get());
      if (leaves) tally_leave(self);
      pthread_setspecific(key, heap.get());
    }).join();
  }
  EXPECT_EQ(tally_stats_read(heap.get()).heap.allocated_objects, 8);
}

}  // namespace
}  // namespace tally::test
