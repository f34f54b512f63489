// What a snapshot of the counters or a dump of the memory graph costs its reader, and what polling costs a mutator.
// Polled and unpolled turns alternate on one heap, since the difference is smaller than a machine's drift over a
// second.

#include <chrono>
#include <cstdlib>
#include <latch>
#include <thread>

#include "commands/commands.h"
#include "commands/timed_churn.h"
#include "harness/process.h"

namespace tally::bench {
namespace {

constexpr int kAttachedThreads = 8;
constexpr std::size_t kAllocationsPerSlice = 5'000'000;
constexpr std::chrono::milliseconds kPollingPeriod(1);
constexpr std::chrono::milliseconds kCoolingTime(20);  // Enough to lose the caches, as a periodic reader does.

using Probe = void (*)(tally_heap*);

double time_reading(Probe probe, tally_heap* heap) {
  return nanoseconds_of([=] { probe(heap); });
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

double time_polled_turn(Probe probe, TallyMutator m, std::size_t count, Samples& readings) {
  std::latch started(1);
  std::jthread poller([&, heap = tally_heap_of(m.self)](const std::stop_token& stop) {
    started.count_down();
    auto due = std::chrono::steady_clock::now();
    do {
      std::this_thread::sleep_until(due += kPollingPeriod);
      readings.push_back(time_reading(probe, heap));
    } while (!stop.stop_requested());
  });
  started.wait();
  return time_churn(churn<TallyMutator>, m, count);
}

Row reading_row(const char* name, Probe probe, const Plan& plan) {
  const std::size_t count = scaled(kAllocationsPerSlice, plan.scale);
  TallyRival rival({.limit_bytes = {}, .threads = kAttachedThreads});
  const IdleThreads others(rival, kAttachedThreads - 1);
  Samples back_to_back, after_sleep, polled;
  std::vector<Samples> turns;
  rival.with_mutator([&](TallyMutator m) {
    use_spaces(m);
    for (unsigned i = 0; i < plan.runs * 100; i++) back_to_back.push_back(time_reading(probe, rival.heap()));
    for (unsigned i = 0; i < plan.runs; i += 2) {
      std::this_thread::sleep_for(kCoolingTime);
      after_sleep.push_back(time_reading(probe, rival.heap()));
    }
    turns = take_turns(2, plan.runs, [&](std::size_t index) {
      return index == 0 ? time_churn(churn<TallyMutator>, m, count) : time_polled_turn(probe, m, count, polled);
    });
  });
  Row row = {name};
  for (const Samples* nanoseconds : {&back_to_back, &polled, &after_sleep}) {
    row.push_back(both(median(*nanoseconds) / 1e3, quantile(*nanoseconds, 0.9) / 1e3, 1));
  }
  return joined(row, slowdown_cells(turns[1], turns[0]));
}

void print_readings(std::initializer_list<std::pair<const char*, Probe>> probes, const Plan& plan) {
  std::vector<Row> rows = {
      {"us, median / p90", "back to back", "at 1 kHz", "after 20 ms asleep", "mutator's slowdown", "95% interval"}};
  for (const auto& [name, probe] : probes) rows.push_back(reading_row(name, probe, plan));
  print_table(rows, 1, plan.style);
}

}  // namespace

int measure_snapshots(const Plan& plan) {
  print_readings({{"all the counters", [](tally_heap* heap) { tally_stats_read(heap); }}}, plan);
  return 0;
}

int measure_dumps(const Plan& plan) {
  enter_scratch_folder();
  setenv("TALLY_OPTIONS", "--mem-dump=dump --mem-dump-interval=24h", /*replace=*/1);
  print_readings({{"a background dump", dump_graph<TALLY_DETAIL_BACKGROUND>},
                  {"a detailed dump", dump_graph<TALLY_DETAIL_DETAILED>}},
                 plan);
  return 0;
}

}  // namespace tally::bench
