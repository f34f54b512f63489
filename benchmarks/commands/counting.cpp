// The difference to be found is smaller than a machine's drift over a second. So the paths take turns of about a
// millisecond on one heap, and each is compared with the bare path of the same round.

#include <barrier>
#include <mutex>

#include "commands/commands.h"
#include "commands/timed_churn.h"
#include "rivals/bare_bump.h"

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

// Nanoseconds for each allocation, by path. A round's figure is the mean over the threads.
std::vector<Samples> time_counting_paths(unsigned threads, std::size_t count, unsigned runs) {
  TallyRival rival({.limit_bytes = {}, .threads = threads});
  std::barrier<> start(threads);
  std::mutex mutex;
  std::vector<Samples> means(kCountingPaths.size(), Samples(runs));
  time_threads(threads, [&] {
    std::vector<Samples> own;
    rival.with_mutator([&](TallyMutator m) {
      define<Cell<TallyMutator>>(m);
      own = take_turns(kCountingPaths.size(), runs, [&](std::size_t path) {
        tally_leave(m.self);
        start.arrive_and_wait();
        tally_enter(m.self);
        return time_churn(kCountingPaths[path].churn, m, count);
      });
    });
    const std::scoped_lock lock(mutex);
    for (std::size_t path = 0; path < own.size(); path++) {
      for (unsigned run = 0; run < runs; run++) means[path][run] += own[path][run] / threads;
    }
    return 0;
  });

  const std::uint64_t objects = std::uint64_t{threads} * runs * kCountingPaths.size() * count;
  const tally_space_stats books = tally_space_stats_read(rival.heap(), TALLY_SPACE_OBJECT);
  if (books.allocated_objects != objects || books.allocated_bytes != objects * sizeof(Cell<TallyMutator>)) {
    fail("the books do not show what was allocated");
  }
  return means;
}

}  // namespace

int measure_counting(const Plan& plan) {
  std::vector<Row> rows = {{"threads", "counters", "median ns", "min ns", "cost", "95% interval"}};
  for (const unsigned threads : {1, 2}) {
    const auto times = time_counting_paths(threads, scaled(kAllocationsPerTurn, plan.scale), plan.runs);
    for (std::size_t path = 0; path < times.size(); path++) {
      const Row row = {std::to_string(threads), kCountingPaths[path].name, number(median(times[path]), 3),
                       number(minimum(times[path]), 3)};
      rows.push_back(path == 0 ? row : joined(row, slowdown_cells(times[path], times[0])));
    }
  }
  print_table(rows, 2, plan.style);
  return 0;
}

}  // namespace tally::bench
