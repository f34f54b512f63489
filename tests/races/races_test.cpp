// From 2 to 64 threads do all that a VM does, while the library yields wherever their order matters.

#include <gtest/gtest.h>

#include "races/yields.h"
#include "soak/worker.h"
#include "support/poller.h"
#include "support/scratch_folder.h"

namespace tally::test {
namespace {

using soak::Workshop;

constexpr std::size_t kChores = 640;  // Shared out among the threads.

struct Race {
  std::size_t threads;
  Flags flags;
};

void PrintTo(const Race& race, std::ostream* out) { *out << race.threads << "Threads"; }

// Long lists in every slot, so that there is work to steal from the first collection on.
void stock_shelf(Workshop& workshop, std::uint64_t seed) {
  soak::run_workers(workshop, {{soak::Chore::kShelve}, 600}, 1, 100, seed);
}

// What any thread may do to a heap that it is not attached to.
void meddle(tally_heap* heap, const std::string& trace_path, std::uint64_t turn) {
  if (tally_trace_is_running(heap)) {
    require((turn % 3 == 0 ? tally_trace_flush(heap) : tally_trace_stop(heap)) == TALLY_OK);
  } else {
    const Options options = make_options({turn % 4 == 0 ? "--mem-trace-sample=0" : "--mem-trace-sample=4K"});
    require(tally_trace_start(heap, trace_path.c_str(), options.get()) == TALLY_OK);
  }
  std::free(turn % 2 == 0 ? tally_report(heap, TALLY_REPORT_JSON) : tally_prometheus(heap, nullptr));
  std::free(tally_graph_report(heap, TALLY_DETAIL_DETAILED, TALLY_REPORT_TEXT));
  tally_release_free_memory(heap);
  const tally_type_info type{.name = "late"};
  require(turn > 100 || tally_type_register(heap, &type) != 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

class Races : public testing::TestWithParam<Race> {
 protected:
  const Yields yields;
};

TEST_P(Races, LoseNoObjectAndNoCount) {
  const ScratchFolder folder;
  Workshop workshop(GetParam().flags);
  tally_idle_allow_callbacks(workshop.heap.get());
  stock_shelf(workshop, yields.seed);
  Poller poller(workshop.heap.get());
  std::uint64_t turn = 0;
  soak::run_workers(workshop, soak::mixed_plan(400), GetParam().threads, kChores / GetParam().threads, yields.seed,
                    [&] { meddle(workshop.heap.get(), folder.path("trace"), turn++); });
  EXPECT_EQ(poller.stop(), "");
  workshop.compare_with_workers();
  workshop.clear();
  if (tally_trace_is_running(workshop.heap.get())) require(tally_trace_stop(workshop.heap.get()) == TALLY_OK);
  EXPECT_TRUE(soak::TraceSummary::of_file(folder.path("trace")).is_whole);
}

INSTANTIATE_TEST_SUITE_P(, Races,
                         testing::Values(Race{2, {"--gc-threads=2", "--gc-nursery=copying", "--mem-idle=1ms"}},
                                         Race{3, {"--gc-threads=3", "--gc-verify"}},
                                         Race{4, {"--gc-threads=4", "--gc-nursery=in-place"}},
                                         Race{6, {"--gc-threads=3", "--gc-nursery=none"}},
                                         Race{8, {"--gc-threads=8", "--gc-trigger=growth:256K"}},
                                         Race{16, {"--gc-threads=2", "--gc-stress=2000"}},
                                         Race{32, {"--gc-threads=4", "--gc-nursery=copying", "--mem-limit=32M"}},
                                         Race{64, {"--gc-threads=16", "--gc-nursery=in-place"}}));

// An arena that stays in one segment would otherwise never notice the trace.
TEST(TraceStart, ReachesAnArenaThatIsChangingItsSegment) {
  const ScratchFolder folder;
  const OwnedHeap heap = make_heap({"--mem-trace-sample=0", "--mem-trace-stacks=none"});
  tally_arena* const arena = tally_arena_new(heap.get());
  require(tally_arena_alloc(arena, 8) != nullptr);
  const auto start = [&] { require(tally_trace_start(heap.get(), folder.path("trace").c_str(), nullptr) == TALLY_OK); };
#ifdef __SANITIZE_THREAD__
  // It starts just after the arena has seen that there is no trace.
  static std::function<void()> interruption;
  interruption = [&] { std::jthread{start}; };
  race_hook = [](RacePoint point) {
    if (point == RacePoint::kRetire && race_hook.exchange(nullptr) != nullptr) interruption();
  };
#endif
  require(tally_arena_alloc(arena, 5000) != nullptr);
  if (!tally_trace_is_running(heap.get())) start();
  tally_trace_flush(heap.get());
  const std::uint64_t before = soak::TraceSummary::of_file(folder.path("trace")).allocated_bytes[TALLY_SPACE_COMPILER];
  require(tally_arena_alloc(arena, 24) != nullptr && tally_trace_stop(heap.get()) == TALLY_OK);
  EXPECT_EQ(soak::TraceSummary::of_file(folder.path("trace")).allocated_bytes[TALLY_SPACE_COMPILER] - before, 24);
}

}  // namespace
}  // namespace tally::test
