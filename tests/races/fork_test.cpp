// Forks while other threads allocate, collect and are traced.

#include <gtest/gtest.h>
#include <pthread.h>

#include "guest/process.h"
#include "races/yields.h"
#include "soak/worker.h"
#include "support/scratch_folder.h"

namespace tally::test {
namespace {

// TSan takes a thread that a child starts for the one of the parent whose stack it is given, and gives up.
#ifdef __SANITIZE_THREAD__
constexpr bool kChildMayStartThreads = false;
#else
constexpr bool kChildMayStartThreads = true;
#endif

struct Forking {
  std::size_t threads;
  bool traces_all;
};

void PrintTo(const Forking& forking, std::ostream* out) { *out << forking.threads << "Threads"; }

void trace_in_child(const soak::Workshop& workshop, const std::string& path) {
  tally_heap* const heap = workshop.heap.get();
  insist(!tally_trace_is_running(heap), "the trace stays the parent's");
  if (!kChildMayStartThreads) return;
  require(tally_trace_start(heap, path.c_str(), make_options({"--mem-trace-sample=0"}).get()) == TALLY_OK);
  tally_pool* const pool = workshop.pool(TALLY_SPACE_MANUAL);
  for (int i = 0; i < 100; ++i) tally_pool_free(pool, tally_pool_alloc(pool, 40, 0), 40);
  require(tally_trace_stop(heap) == TALLY_OK);
  const auto summary = soak::TraceSummary::of_file(path);
  insist(summary.is_whole && summary.allocated_bytes[TALLY_SPACE_MANUAL] == 4000 &&
             summary.freed_bytes[TALLY_SPACE_MANUAL] == 4000,
         "the child's own trace is exact");
}

class ForkRaces : public testing::TestWithParam<Forking> {
 protected:
  const Yields yields;
};

TEST_P(ForkRaces, TheChildCarriesOnAndTheParentsTraceIsExact) {
  const auto [threads, traces_all] = GetParam();
  const ScratchFolder folder;
  Flags flags{"--mem-trace=" + folder.path("parent"), traces_all ? "--mem-trace-sample=0" : "--mem-trace-sample=4K",
              "--mem-trace-spaces=all", "--mem-idle=off", kChildMayStartThreads ? "--gc-threads=2" : "--gc-threads=1"};
  if (threads == 2) flags.emplace_back("--gc-verify");
  soak::Workshop workshop(flags);
  const soak::Plan plan = soak::mixed_plan(100);
  for (std::uint64_t forks = 0; forks < 6;) {
    soak::run_workers(workshop, plan, threads, 256 / threads, yields.seed + forks, [&] {
      soak::work_in_child(workshop, plan, ++forks, [&] { trace_in_child(workshop, folder.path("child")); });
    });
  }
  workshop.clear();

  const tally_stats stats = workshop.heap.stats();
  require(tally_trace_stop(workshop.heap.get()) == TALLY_OK);
  const auto summary = soak::TraceSummary::of_file(folder.path("parent"));
  EXPECT_TRUE(summary.is_whole);
  EXPECT_EQ(summary.collections, stats.collections);
  for (int space = 0; traces_all && space < TALLY_SPACE_METADATA; ++space) {
    EXPECT_EQ(summary.allocated_bytes[space], stats.spaces[space].allocated_bytes) << space;
    EXPECT_EQ(summary.freed_bytes[space], stats.spaces[space].freed_bytes) << space;
  }
}

INSTANTIATE_TEST_SUITE_P(, ForkRaces, testing::Values(Forking{2, true}, Forking{8, false}, Forking{64, true}));

std::atomic<std::uint64_t> pool_calls = 0, pool_calls_during_forks = 0;

void watch_pool_calls() {
  const std::uint64_t before = pool_calls;
  if (before != 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  pool_calls_during_forks += pool_calls - before;
}

// Handlers run in the opposite order to their registration, so this one comes after Tally's.
const bool kWatchesPoolCalls = pthread_atfork(watch_pool_calls, nullptr, nullptr) == 0;

// mimalloc has no fork handlers, so a thread that is caught in it could leave the child a lock that nobody will free.
TEST(ForkRace, ThreadsAreOutOfThePoolsFastestPaths) {
  ASSERT_TRUE(kWatchesPoolCalls);
  const OwnedHeap heap = make_heap();
  tally_pool* const pool = tally_pool_open(heap.get(), TALLY_SPACE_MANUAL);
  const std::jthread user([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      tally_pool_free(pool, tally_pool_alloc(pool, 16, 0), 16);
      ++pool_calls;
      std::this_thread::sleep_for(std::chrono::microseconds(200));  // Or its counts would soon fill, and pass the gate.
    }
  });
  for (std::uint64_t round = 0; round < 3; ++round) {
    const std::uint64_t before = pool_calls;
    ASSERT_TRUE(eventually([&] { return pool_calls > before + 2; }));
    ASSERT_TRUE(succeeds(start_child([] {})));
  }
  EXPECT_EQ(pool_calls_during_forks, 0);
}

}  // namespace
}  // namespace tally::test
