// The difference to be found is smaller than a machine's drift over a second. So the paths take turns of about a
// millisecond on one heap, and each is compared with the bare path of the same round.

#include <fmt/core.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cmath>
#include <mutex>

#include "commands/commands.h"
#include "rivals/bare_bump.h"
#include "workloads/churn.h"

namespace tally::bench {
namespace {

constexpr std::size_t kAllocationsPerTurn = 1'000'000;

template <Counting kCounting>
std::uint64_t churn_on_bare_bump(TallyMutator m, std::size_t count) {
  BorrowedBuffer buffer(m.self);
  std::uint64_t checksum = churn(BumpMutator<kCounting>{m, &buffer}, count);
  buffer.give_back();
  return checksum;
}

struct CountingPath {
  const char* name;
  std::uint64_t (*churn)(TallyMutator m, std::size_t count);
};
constexpr std::array kCountingPaths = {
    CountingPath{"none (bare bump)", churn_on_bare_bump<Counting::kNone>}, CountingPath{"Tally's", churn<TallyMutator>},
    CountingPath{"two shared fetch_add", churn_on_bare_bump<Counting::kSharedAtomics>}};

using Round = std::array<double, kCountingPaths.size()>;  // Nanoseconds per allocation, on one thread.

Round run_round(TallyMutator m, std::size_t count, unsigned number, std::barrier<>& start) {
  Round round{};
  for (std::size_t turn = 0; turn < kCountingPaths.size(); turn++) {
    // Odd rounds run backwards, so that no path always follows the same other.
    std::size_t path = (number + (number % 2 == 0 ? turn : kCountingPaths.size() - turn)) % kCountingPaths.size();
    tally_leave(m.self);
    start.arrive_and_wait();
    tally_enter(m.self);
    auto begin = std::chrono::steady_clock::now();
    if (kCountingPaths[path].churn(m, count) != (count - 1) * (count - 2) / 2) fail("the objects lost their contents");
    std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - begin;
    round[path] = elapsed.count() / static_cast<double>(count);
  }
  return round;
}

std::vector<Round> run_rounds(unsigned threads, std::size_t count, unsigned runs) {
  TallyRival rival({.limit_bytes = {}, .threads = threads});
  std::barrier<> start(threads);
  std::mutex mutex;
  std::vector<Round> all;
  time_threads(threads, [&] {
    std::vector<Round> own;
    rival.with_mutator([&](TallyMutator m) {
      define<Cell<TallyMutator>>(m);
      for (unsigned run = 0; run < runs; run++) own.push_back(run_round(m, count, run, start));
    });
    std::scoped_lock lock(mutex);
    all.insert(all.end(), own.begin(), own.end());
    return 0;
  });

  std::uint64_t objects = all.size() * kCountingPaths.size() * count;
  tally_space_stats books = tally_space_stats_read(rival.heap(), TALLY_SPACE_OBJECT);
  if (books.allocated_objects != objects || books.allocated_bytes != objects * sizeof(Cell<TallyMutator>)) {
    fail("the books do not show what was allocated");
  }
  return all;
}

}  // namespace

int measure_counting(double scale, unsigned runs, TableStyle style) {
  std::vector<Row> rows = {{"threads", "counters", "median ns", "min ns", "cost", "95% interval"}};
  for (unsigned threads : {1, 2}) {
    std::vector<Round> rounds = run_rounds(threads, scaled(kAllocationsPerTurn, scale), runs);
    // The number of rounds that fall under the true median is binomial, with a deviation of sqrt(runs) / 2.
    double reach = std::min(0.5, 1.96 / (2 * std::sqrt(runs)));
    for (std::size_t path = 0; path < kCountingPaths.size(); path++) {
      std::vector<double> nanoseconds;
      std::vector<double> percent;
      for (const Round& round : rounds) {
        nanoseconds.push_back(round[path]);
        percent.push_back(100 * (round[path] / round[0] - 1));
      }
      Row row = {std::to_string(threads), kCountingPaths[path].name, fmt::format("{:.3f}", median(nanoseconds)),
                 fmt::format("{:.3f}", quantile(nanoseconds, 0))};
      if (path != 0) {
        row.push_back(fmt::format("{:+.1f}%", median(percent)));
        row.push_back(
            fmt::format("{:+.1f}% to {:+.1f}%", quantile(percent, 0.5 - reach), quantile(percent, 0.5 + reach)));
      }
      rows.push_back(row);
    }
  }
  print_table(rows, 2, style);
  return 0;
}

}  // namespace tally::bench
