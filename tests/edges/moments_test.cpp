// Narrow moments, held open on purpose, that tests with racing threads seldom meet.
#include <gtest/gtest.h>

#include <atomic>

#include "guest/process.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

TEST(Moments, AForkBetweenAStoreAndItsBarrierLosesNothing) {
  const TestHeap heap;
  const Rooted<Node> old(heap.self(), new_node(heap.self()));
  heap.collect();
  std::atomic<int> stage = 0;
  std::thread storer([&] {
    tally_mutator* self = tally_attach(heap.get());
    Node* young = new_node(self, 7);
    old->next = young;
    stage = 1;
    stage.notify_one();
    while (stage.wait(1), stage == 1) continue;  // The load is for TSan: see support/latch.h.
    tally_store(self, old.get(), &old->next, young);
    tally_detach(self);
  });
  while (stage.wait(0), stage == 0) continue;
  EXPECT_TRUE(succeeds(start_child([&] {
    heap.collect(TALLY_COLLECT_YOUNG);
    insist(heap.space().footprint_objects == 2 && old->next->number == 7, "the young object is kept");
  })));
  stage = 2;
  stage.notify_one();
  storer.join();
}

[[gnu::noinline]] std::uintptr_t disguised_node(tally_mutator* self) { return ~address_of(new_node(self, 7)); }

[[gnu::noinline, gnu::no_sanitize_address]] void wipe_dead_frames() {
  volatile std::uint64_t words[4096];
  for (volatile std::uint64_t& word : words) word = 0;
}

// As when a reference is in a register that `tally_leave` saves and takes back, and that place is then used again.
[[gnu::noinline, gnu::no_sanitize_address]] void leave_and_overwrite(tally_mutator* self, std::uintptr_t disguised) {
  volatile std::uintptr_t reference = disguised;
  reference = ~reference;
  tally_leave(self);
  reference = 0;
}

TEST(Moments, WhatAThreadHeldAsItLeftOutlastsItsFrame) {
  const TestHeap heap({}, TALLY_SCAN_THREADS);
  const std::uintptr_t disguised = disguised_node(heap.self());
  wipe_dead_frames();
  leave_and_overwrite(heap.self(), disguised);
  wipe_dead_frames();
  std::thread([&] { tally_collect(tally_attach(heap.get()), TALLY_COLLECT_FULL); }).join();
  tally_enter(heap.self());
  EXPECT_EQ(heap.space().live_objects, 1U);
}

}  // namespace
}  // namespace tally::test
