// Whether time and memory grow faster than the work. The unit of work is an allocated object, since a tree's size is
// rounded and some workloads do more than ten times the work on ten times the data.

#include <algorithm>
#include <span>

#include "commands/series.h"
#include "commands/versus.h"

namespace tally::bench {

int measure_growth(const Comparison& comparison) {
  Sizing tenfold = comparison.sizing;
  tenfold.scale *= 10;
  std::vector<Row> rows = {{"workload (large limit)", "Tally ns, small / large", "Tally's growth", "Boehm's growth",
                            "speed, small", "speed, large", "peak RSS MB", "longest pause ms"}};
  WorkloadRatios our_growth, their_growth, small_speeds, large_speeds;
  int status = 0;
  for (const std::string& workload : comparison.workloads) {
    const std::vector<Series> all = run_beside_boehm(workload, {comparison.sizing, tenfold}, comparison.runs);
    const std::span small = std::span(all).first(2), large = std::span(all).last(2);
    Row& row = rows.emplace_back(Row{workload_title(workload, tenfold)});
    if (!std::ranges::all_of(all, &Series::good)) {
      row.emplace_back("failed");
      status = 1;
      continue;
    }
    const auto nanoseconds_each = [](std::span<const Series> pair, std::size_t rival) {
      return median(times_of(pair[rival].runs)) * 1e6 / pair[0].allocated_objects;
    };
    row.insert(row.end(), {both(nanoseconds_each(small, 0), nanoseconds_each(large, 0), 1),
                           our_growth.add(workload, nanoseconds_each(large, 0) / nanoseconds_each(small, 0)),
                           their_growth.add(workload, nanoseconds_each(large, 1) / nanoseconds_each(small, 1)),
                           small_speeds.add(workload, speed_over(small[0].runs, small[1].runs)),
                           large_speeds.add(workload, speed_over(large[0].runs, large[1].runs)),
                           both(megabytes_of(large[0].runs), megabytes_of(large[1].runs), 0),
                           both(median(large[0].longest_pause_ms), median(large[1].longest_pause_ms), 1)});
  }
  add_mean_rows(rows, comparison, {nullptr, &our_growth, &their_growth, &small_speeds, &large_speeds});
  print_table(rows, 1, comparison.style);
  return status;
}

}  // namespace tally::bench
