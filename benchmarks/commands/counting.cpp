// The differences here are small, so the runs are short, many, and interleaved in one process.

#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.h"
#include "rivals/bare_bump.h"
#include "workloads/churn.h"

namespace tally::bench {
namespace {

constexpr std::size_t kAllocations = 10'000'000;

template <class Rival>
double nanoseconds_per_allocation(unsigned threads, std::size_t count) {
  Rival rival({.limit_bytes = {}, .threads = threads});
  Measurement result = time_threads(threads, [&] {
    std::uint64_t checksum = 0;
    rival.with_mutator([&]<Mutator M>(M m) {
      define<Cell<M>>(m);
      checksum = churn(m, count);
    });
    return checksum;
  });
  if (result.checksum != threads * ((count - 1) * (count - 2) / 2)) fail("the objects lost their contents");
  tally_space_stats books = tally_space_stats_read(rival.heap(), TALLY_SPACE_OBJECT);
  if (books.allocated_objects != threads * count ||
      books.allocated_bytes != threads * count * sizeof(Cell<TallyMutator>)) {
    fail("the books do not show what was allocated");
  }
  return result.seconds * 1e9 / static_cast<double>(count);
}

struct Variant {
  const char* name;
  double (*time)(unsigned threads, std::size_t count);
  std::vector<double> nanoseconds{};
};

}  // namespace

int measure_counting(double scale, unsigned runs, TableStyle style) {
  std::vector<Row> rows = {{"threads", "counters", "median ns", "min ns", "cost by median", "cost by min"}};
  for (unsigned threads : {1, 2}) {
    std::array variants = {
        Variant{"none (bare bump)", nanoseconds_per_allocation<BareBump<Counting::kNone>>},
        Variant{"Tally's", nanoseconds_per_allocation<TallyRival>},
        Variant{"two shared fetch_add", nanoseconds_per_allocation<BareBump<Counting::kSharedAtomics>>}};
    for (unsigned run = 0; run < runs; run++) {
      for (std::size_t turn = 0; turn < variants.size(); turn++) {
        Variant& variant = variants[(run + turn) % variants.size()];
        variant.nanoseconds.push_back(variant.time(threads, scaled(kAllocations, scale)));
      }
    }
    for (const Variant& variant : variants) {
      auto figure = [&](auto statistic) { return fmt::format("{:.3f}", statistic(variant.nanoseconds)); };
      auto cost = [&](auto statistic) {
        return fmt::format("{:+.1f}%", 100 * (statistic(variant.nanoseconds) / statistic(variants[0].nanoseconds) - 1));
      };
      rows.push_back({std::to_string(threads), variant.name, figure(median), figure(std::ranges::min), cost(median),
                      cost(std::ranges::min)});
    }
  }
  print_table(rows, 2, style);
  return 0;
}

}  // namespace tally::bench
