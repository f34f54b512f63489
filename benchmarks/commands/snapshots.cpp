// What a snapshot of the counters or a dump of the memory graph costs its reader, and what polling costs a mutator.
// Polled and unpolled turns alternate on one heap, since the difference is smaller than a machine's drift over a
// second.

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <thread>

#include "commands/commands.h"
#include "rivals/tally_rival.h"
#include "workloads/churn.h"

namespace tally::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kAttachedThreads = 8;
constexpr std::size_t kAllocationsPerSlice = 5'000'000;
constexpr std::chrono::milliseconds kPollingPeriod(1);
constexpr std::chrono::milliseconds kCoolingTime(20);  // Enough to lose the caches, as a periodic reader does.

double nanoseconds_for(auto work) {
  Clock::time_point begin = Clock::now();
  work();
  return std::chrono::duration<double, std::nano>(Clock::now() - begin).count();
}

using Probe = void (*)(tally_heap*);

double time_snapshot(Probe probe, tally_heap* heap) {
  return nanoseconds_for([=] { probe(heap); });
}

template <tally_detail kDetail>
void dump_graph(tally_heap* heap) {
  if (tally_graph_dump(heap, kDetail, nullptr) != TALLY_OK) fail(tally_last_error());
}

// Gives the calling thread counters in every space that keeps them by thread.
void use_spaces(TallyMutator m) {
  define<Cell<TallyMutator>>(m);
  churn(m, 2);
  for (tally_space space : {TALLY_SPACE_MANUAL, TALLY_SPACE_INTERNAL}) {
    tally_pool* pool = tally_pool_open(tally_heap_of(m.self), space);
    if (pool == nullptr) fail(tally_last_error());
    tally_pool_free(pool, allocated(tally_pool_alloc(pool, 1, 0)), 1);
  }
}

// Threads that stay attached, outside the heap, for a scope.
class IdleThreads {
 public:
  IdleThreads(TallyRival& rival, int count) : ready_(count) {
    for (int i = 0; i < count; i++)
      threads_.emplace_back([&] { rival.with_mutator([&](TallyMutator m) { idle(m); }); });
    ready_.wait();
  }
  IdleThreads(const IdleThreads&) = delete;
  ~IdleThreads() { done_.count_down(); }

 private:
  void idle(TallyMutator m) {
    use_spaces(m);
    tally_leave(m.self);
    ready_.count_down();
    done_.wait();
    tally_enter(m.self);
  }

  std::latch ready_, done_{1};
  std::vector<std::jthread> threads_;
};

struct Timings {
  std::vector<double> back_to_back, after_sleep, polled;  // Of one snapshot.
  std::vector<double> slowdown_percent;                   // Of a polled turn, against the unpolled one beside it.
};

double time_turn(TallyMutator m, std::size_t count) {
  return nanoseconds_for([&] {
    if (churn(m, count) != (count - 1) * (count - 2) / 2) fail("the objects lost their contents");
  });
}

double time_polled_turn(Probe probe, TallyMutator m, std::size_t count, std::vector<double>& snapshots) {
  std::latch started(1);
  std::jthread poller([&, heap = tally_heap_of(m.self)](const std::stop_token& stop) {
    started.count_down();
    Clock::time_point due = Clock::now();
    do {
      std::this_thread::sleep_until(due += kPollingPeriod);
      snapshots.push_back(time_snapshot(probe, heap));
    } while (!stop.stop_requested());
  });
  started.wait();
  return time_turn(m, count);
}

Timings run(Probe probe, std::size_t count, unsigned runs, unsigned sleeps = 0) {
  TallyRival rival({.limit_bytes = {}, .threads = kAttachedThreads});
  IdleThreads others(rival, kAttachedThreads - 1);
  Timings timings;
  rival.with_mutator([&](TallyMutator m) {
    use_spaces(m);
    for (unsigned i = 0; i < runs * 100; i++) timings.back_to_back.push_back(time_snapshot(probe, rival.heap()));
    for (unsigned i = 0; i < sleeps; i++) {
      std::this_thread::sleep_for(kCoolingTime);
      timings.after_sleep.push_back(time_snapshot(probe, rival.heap()));
    }
    for (unsigned round = 0; round < runs; round++) {
      double unpolled = round % 2 == 0 ? time_turn(m, count) : 0;
      double polled = time_polled_turn(probe, m, count, timings.polled);
      if (round % 2 != 0) unpolled = time_turn(m, count);
      timings.slowdown_percent.push_back(100 * (polled / unpolled - 1));
    }
  });
  return timings;
}

Row snapshot_row(const std::string& name, const std::vector<double>& nanoseconds) {
  return {name, fmt::format("{:.0f} ns", median(nanoseconds)),
          fmt::format("p90 {:.0f} ns", quantile(nanoseconds, 0.9))};
}

void add_timing_rows(std::vector<Row>& rows, const std::string& what, const Timings& timings) {
  const std::vector<double>& percent = timings.slowdown_percent;
  double reach = std::min(0.5, 0.98 / std::sqrt(percent.size()));  // Of the median's 95% interval, in quantiles.
  if (rows.empty()) rows.push_back({"with 8 threads attached", "median", "spread"});
  rows.push_back(snapshot_row(what + ", back to back", timings.back_to_back));
  if (!timings.after_sleep.empty()) rows.push_back(snapshot_row(what + ", after 20 ms asleep", timings.after_sleep));
  rows.push_back(snapshot_row(what + " at 1 kHz, beside a mutator", timings.polled));
  rows.push_back(
      {"that mutator's slowdown", fmt::format("{:+.2f}%", median(percent)),
       fmt::format("95%: {:+.2f}% to {:+.2f}%", quantile(percent, 0.5 - reach), quantile(percent, 0.5 + reach))});
}

}  // namespace

int measure_snapshots(double scale, unsigned runs, TableStyle style) {
  std::vector<Row> rows;
  add_timing_rows(rows, "a snapshot",
                  run([](tally_heap* heap) { tally_stats_read(heap); }, scaled(kAllocationsPerSlice, scale), runs));
  print_table(rows, 1, style);
  return 0;
}

int measure_dumps(double scale, unsigned runs, TableStyle style) {
  std::string path = std::filesystem::temp_directory_path() / "tally-bench-XXXXXX";
  if (close(mkstemp(path.data())) != 0) fail("cannot create " + path);
  setenv("TALLY_OPTIONS", fmt::format("'--mem-dump={}' --mem-dump-interval=24h", path).c_str(), 1);
  const std::size_t count = scaled(kAllocationsPerSlice, scale);
  std::vector<Row> rows;
  add_timing_rows(rows, "a background dump", run(dump_graph<TALLY_DETAIL_BACKGROUND>, count, runs, runs / 2));
  add_timing_rows(rows, "a detailed dump", run(dump_graph<TALLY_DETAIL_DETAILED>, count, runs, runs / 2));
  unlink(path.c_str());
  print_table(rows, 1, style);
  return 0;
}

}  // namespace tally::bench
