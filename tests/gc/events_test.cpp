// Triggers and listeners: the promises of collect.h.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "support/test_heap.h"

namespace tally::test {
namespace {

constexpr std::size_t kBuffer = 128 * kKiB;  // How late a trigger may see the footprint.
constexpr std::size_t kNodesPerMiB = kMiB / sizeof(Node);

TEST(Trigger, AdaptiveCollectsMostlyYoungAndScalesWithTheLiveSize) {
  const TestHeap heap;
  make_garbage(heap.self(), 64 * kNodesPerMiB);
  EXPECT_GT(heap.gc().young_collections, 4 * heap.gc().full_collections);
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_TRIGGER), heap.gc().collections);

  const std::uint64_t full_before = heap.gc().full_collections;
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 64 * kNodesPerMiB);
  EXPECT_LE(heap.gc().full_collections - full_before, 10);
}

TEST(Trigger, AdaptiveSeesHumongousAndNonMovableGarbage) {
  const TestHeap heap;
  for (int i = 0; i < 500; ++i) tally_alloc_uninit(heap.self(), kBlob, kMiB);
  for (int i = 0; i < 100'000; ++i) tally_alloc_non_movable(heap.self(), kBlob, kKiB);
  EXPECT_LE(heap.stats().heap.peak_bytes, 16 * kMiB);
}

TEST(Trigger, GrowthCollectsInFullEachTimeTheFootprintHasGrownSoMuch) {
  const TestHeap heap({"--gc-trigger=growth:2M"});
  const EventLog log(heap.get());
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 3 * kNodesPerMiB);
  make_garbage(heap.self(), 18 * kNodesPerMiB);
  ASSERT_GE(log.ends().size(), 9);
  std::uint64_t last_footprint = 0;
  for (const tally_gc_event& end : log.ends()) {
    EXPECT_EQ(end.kind, TALLY_COLLECT_FULL);
    EXPECT_NEAR(end.footprint_before_bytes - last_footprint, 2 * kMiB, kBuffer);
    last_footprint = end.footprint_after_bytes;
  }
}

TEST(Trigger, OccupancyCollectsAtAShareOfTheLimit) {
  const TestHeap heap({"--mem-limit=16M", "--gc-trigger=occupancy:25"});
  const EventLog log(heap.get());
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, kNodesPerMiB);
  make_garbage(heap.self(), 20 * kNodesPerMiB);
  ASSERT_GE(log.ends().size(), 6);
  for (const tally_gc_event& end : log.ends()) EXPECT_NEAR(end.footprint_before_bytes, 4 * kMiB, kBuffer);
}

TEST(Trigger, OccupancyDoesNotThrashOnceTheLiveSizeIsPastIt) {
  const TestHeap heap({"--mem-limit=32M", "--gc-trigger=occupancy:10"});
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 4 * kNodesPerMiB);
  make_garbage(heap.self(), 40 * kNodesPerMiB);
  EXPECT_LE(heap.gc().collections, 50);
}

TEST(Trigger, EveryCountsAllocationsInAllSpaces) {
  const TestHeap heap({"--gc-trigger=every:100"});
  const EventLog log(heap.get());
  for (int i = 0; i < 1050; ++i) {
    (i % 7 == 0 ? tally_alloc_non_movable : tally_alloc)(heap.self(), kBlob, i % 50 == 0 ? 20'000 : 16);
  }
  ASSERT_EQ(log.ends().size(), 10);
  for (const tally_gc_event& end : log.ends()) EXPECT_NEAR(end.freed_objects, 100, end.number == 1 ? 1 : 0);
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_TRIGGER), 10);
}

TEST(Trigger, NeverCollectsOnlyAtTheLimit) {
  const TestHeap heap({"--mem-limit=16M", "--gc-trigger=never"});
  make_garbage(heap.self(), 12 * kNodesPerMiB);
  EXPECT_EQ(heap.gc().collections, 0);
  make_garbage(heap.self(), 12 * kNodesPerMiB);
  EXPECT_EQ(heap.gc().collections, 1);
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_LIMIT), 1);
}

TEST(Trigger, TheVmsOwnReadsTheFootprintAndIsObeyedUntilRemoved) {
  struct Seen {
    const tally_heap* heap;
    tally_trigger_info last;
  };
  const tally_trigger_fn past_three_mib = [](const tally_trigger_info* info, void* data) {
    auto* seen = static_cast<Seen*>(data);
    seen->last = *info;
    EXPECT_EQ(info->footprint_bytes, tally_stats_read(seen->heap).heap.footprint_bytes);
    return info->footprint_bytes > 3 * kMiB ? TALLY_COLLECT_COMPACT : TALLY_COLLECT_NONE;
  };
  const TestHeap heap({"--mem-limit=64M", "--gc-trigger=never"});
  const EventLog log(heap.get());
  Seen seen{heap.get(), {}};
  tally_trigger_set(heap.get(), past_three_mib, &seen);
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 100);
  make_garbage(heap.self(), 4 * kNodesPerMiB);
  ASSERT_EQ(log.ends().size(), 1);
  EXPECT_EQ(log.ends()[0].kind, TALLY_COLLECT_COMPACT);
  EXPECT_EQ(log.ends()[0].cause, TALLY_CAUSE_TRIGGER);

  grow_list(heap.self(), list, 50);
  heap.collect(TALLY_COLLECT_YOUNG);
  tally_alloc(heap.self(), kBlob, 100'000);
  EXPECT_EQ(seen.last.request_bytes, 100'000);
  EXPECT_EQ(seen.last.live_bytes, 100 * sizeof(Node));
  EXPECT_EQ(seen.last.footprint_after_bytes, 150 * sizeof(Node));
  EXPECT_EQ(seen.last.limit_bytes, 64 * kMiB);

  tally_trigger_set(heap.get(), nullptr, nullptr);
  make_garbage(heap.self(), 8 * kNodesPerMiB);
  EXPECT_EQ(log.ends().size(), 2);
}

TEST(Trigger, OneThatAlwaysFiresStillLetsAllocationProceed) {
  const TestHeap heap;
  tally_trigger_set(heap.get(), [](const tally_trigger_info*, void*) { return TALLY_COLLECT_FULL; }, nullptr);
  make_garbage(heap.self(), kNodesPerMiB);
  EXPECT_NE(tally_alloc(heap.self(), kBlob, kMiB), nullptr);
  EXPECT_THAT(heap.gc().collections, testing::AllOf(testing::Ge(2), testing::Le(100)));
}

// Such as "<stop roots >", with a "!" for a phase that ends without having started.
std::string outline(const std::vector<tally_gc_event>& events) {
  std::string text;
  const tally_gc_event* open = nullptr;
  for (const tally_gc_event& event : events) {
    if (event.event == TALLY_EVENT_COLLECTION_START) text += '<';
    if (event.event == TALLY_EVENT_COLLECTION_END) text += '>';
    if (event.event == TALLY_EVENT_PHASE_START) open = &event;
    if (event.event != TALLY_EVENT_PHASE_END) continue;
    text += open == &event - 1 && open->phase == event.phase ? tally_phase_name(event.phase) : "!";
    text += ' ';
  }
  return text;
}

TEST(Listener, HearsEachPhaseInOrder) {
  const TestHeap heap({"--gc-verify"});
  const EventLog log(heap.get());
  heap.collect(TALLY_COLLECT_YOUNG);
  heap.collect(TALLY_COLLECT_NONE);
  heap.collect(TALLY_COLLECT_FULL);
  EXPECT_EQ(outline(log.all()),
            "<stop verify roots trace sweep verify >"
            "<stop verify roots trace sweep release verify >");
}

TEST(Listener, HearsExactFigures) {
  const TestHeap heap({"--gc-nursery=copying"});
  const EventLog log(heap.get());
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 40);
  make_garbage(heap.self(), 60);
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(log.all().front().footprint_before_bytes, 3200);
  const tally_gc_event& end = log.all().back();
  EXPECT_TRUE(end.number == 1 && end.copying && end.threads == 1 && end.cause == TALLY_CAUSE_EXPLICIT);
  EXPECT_EQ(end.footprint_before_bytes, 3200);
  EXPECT_EQ(end.footprint_after_bytes, 1280);
  EXPECT_EQ(end.freed_objects, 60);
  EXPECT_EQ(end.moved_bytes, 1280);
  EXPECT_EQ(end.promoted_bytes, 1280);
  EXPECT_EQ(end.committed_bytes, heap.stats().total.committed_bytes);
}

TEST(Listener, ItsTimesNestAndAddUpToTheStatistics) {
  const TestHeap heap({"--gc-trigger=every:1000"});
  const EventLog log(heap.get());
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 50'000);
  heap.collect(TALLY_COLLECT_COMPACT);
  std::array<std::uint64_t, TALLY_PHASE_COUNT> phase_ns{};
  std::uint64_t pause_ns = 0;
  std::uint64_t clock_ns = 0;
  for (const tally_gc_event& event : log.all()) {
    if (event.event == TALLY_EVENT_PHASE_END) phase_ns[event.phase] += event.duration_ns;
    if (event.event == TALLY_EVENT_COLLECTION_END) pause_ns += event.duration_ns;
    const bool is_end = event.event == TALLY_EVENT_PHASE_END || event.event == TALLY_EVENT_COLLECTION_END;
    const std::uint64_t at_ns = event.start_ns + (is_end ? event.duration_ns : 0);
    ASSERT_GE(at_ns, clock_ns);
    clock_ns = at_ns;
  }
  EXPECT_LE(clock_ns, heap.stats().uptime_ns);
  EXPECT_EQ(heap.gc().pause_total_ns, pause_ns);
  for (int phase = 0; phase < TALLY_PHASE_COUNT; ++phase) {
    EXPECT_EQ(tally_phase_timing_read(heap.get(), static_cast<tally_phase>(phase)).total_ns, phase_ns[phase]);
  }
}

TEST(Listener, MayReadEveryStatisticAtEveryEvent) {
  const TestHeap heap({"--gc-stress=10"});
  const tally_listener_fn read_all = [](const tally_gc_event* event, void* data) {
    const auto* watched = static_cast<tally_heap*>(data);
    EXPECT_GE(tally_stats_read(watched).heap.footprint_bytes, tally_type_stats_read(watched, kNode).kept_bytes);
    EXPECT_EQ(tally_gc_stats_read(watched).collections + (event->event == TALLY_EVENT_COLLECTION_END ? 0 : 1),
              event->number);
    std::free(tally_report(watched, TALLY_REPORT_TEXT));
  };
  ASSERT_EQ(tally_listener_add(heap.get(), read_all, heap.get()), TALLY_OK);
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 105);
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_STRESS), 10);
  EXPECT_EQ(tally_listener_add(heap.get(), nullptr, nullptr), TALLY_ERROR_INVALID);
}

}  // namespace
}  // namespace tally::test
