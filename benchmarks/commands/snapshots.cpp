// What a snapshot costs its reader, and what polling costs a mutator. Polled and unpolled turns alternate on one heap,
// since the difference is smaller than a machine's drift over a second.

#include <fmt/core.h>

#include <chrono>
#include <cmath>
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

double nanoseconds_for(auto work) {
  Clock::time_point begin = Clock::now();
  work();
  return std::chrono::duration<double, std::nano>(Clock::now() - begin).count();
}

double time_snapshot(const tally_heap* heap) {
  return nanoseconds_for([heap] { tally_stats_read(heap); });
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
  std::vector<double> back_to_back, polled;  // Of one snapshot.
  std::vector<double> slowdown_percent;      // Of a polled turn, against the unpolled one beside it.
};

double time_turn(TallyMutator m, std::size_t count) {
  return nanoseconds_for([&] {
    if (churn(m, count) != (count - 1) * (count - 2) / 2) fail("the objects lost their contents");
  });
}

double time_polled_turn(TallyMutator m, std::size_t count, std::vector<double>& snapshots) {
  std::latch started(1);
  std::jthread poller([&, heap = tally_heap_of(m.self)](const std::stop_token& stop) {
    started.count_down();
    Clock::time_point due = Clock::now();
    do {
      std::this_thread::sleep_until(due += kPollingPeriod);
      snapshots.push_back(time_snapshot(heap));
    } while (!stop.stop_requested());
  });
  started.wait();
  return time_turn(m, count);
}

Timings run(std::size_t count, unsigned runs) {
  TallyRival rival({.limit_bytes = {}, .threads = kAttachedThreads});
  IdleThreads others(rival, kAttachedThreads - 1);
  Timings timings;
  rival.with_mutator([&](TallyMutator m) {
    use_spaces(m);
    for (unsigned i = 0; i < runs * 100; i++) timings.back_to_back.push_back(time_snapshot(rival.heap()));
    for (unsigned round = 0; round < runs; round++) {
      double unpolled = round % 2 == 0 ? time_turn(m, count) : 0;
      double polled = time_polled_turn(m, count, timings.polled);
      if (round % 2 != 0) unpolled = time_turn(m, count);
      timings.slowdown_percent.push_back(100 * (polled / unpolled - 1));
    }
  });
  return timings;
}

Row snapshot_row(const char* name, const std::vector<double>& nanoseconds) {
  return {name, fmt::format("{:.0f} ns", median(nanoseconds)),
          fmt::format("p90 {:.0f} ns", quantile(nanoseconds, 0.9))};
}

}  // namespace

int measure_snapshots(double scale, unsigned runs, TableStyle style) {
  Timings timings = run(scaled(kAllocationsPerSlice, scale), runs);
  const std::vector<double>& percent = timings.slowdown_percent;
  double reach = std::min(0.5, 0.98 / std::sqrt(runs));  // Of the median's 95% interval, in quantiles.
  print_table(
      {{"with 8 threads attached", "median", "spread"},
       snapshot_row("a snapshot, back to back", timings.back_to_back),
       snapshot_row("a snapshot at 1 kHz, beside a mutator", timings.polled),
       {"that mutator's slowdown", fmt::format("{:+.2f}%", median(percent)),
        fmt::format("95%: {:+.2f}% to {:+.2f}%", quantile(percent, 0.5 - reach), quantile(percent, 0.5 + reach))}},
      1, style);
  return 0;
}

}  // namespace tally::bench
