// Rivals side by side, at one limit.

#include "commands/series.h"
#include "commands/versus.h"

namespace tally::bench {
namespace {

Row rival_cells(const Series& series, const Series& baseline) {
  if (!series.good()) return {"failed"};
  Row row;
  for (const auto figure : {+[](const Runs& runs) { return median(times_of(runs)); },
                            +[](const Runs& runs) { return minimum(times_of(runs)); }, megabytes_of}) {
    row.push_back(number(figure(series.runs), 1));
    row.push_back(baseline.good() ? multiple(figure(series.runs) / figure(baseline.runs)) : "-");
  }
  row.push_back(series.longest_pause_ms.empty() ? "-" : number(median(series.longest_pause_ms), 1));
  return row;
}

const char* workload_heading(const Sizing& sizing) { return sizing.default_sizing ? "workload" : "workload (limit)"; }

}  // namespace

int compare(const Comparison& comparison, const std::vector<std::string>& rivals) {
  std::vector<Row> rows = {{workload_heading(comparison.sizing), "rival", "median ms", "ratio", "min ms", "ratio",
                            "peak RSS MB", "ratio", "longest pause ms"}};
  std::vector<Series> entrants;
  entrants.reserve(rivals.size());
  for (const std::string& rival : rivals) entrants.push_back({rival, comparison.sizing});
  int status = 0;
  for (const std::string& workload : comparison.workloads) {
    const std::vector<Series> all = run_series(workload, entrants, comparison.runs);
    for (const Series& series : all) {
      const std::string title = &series == &all.front() ? workload_title(workload, comparison.sizing) : "";
      rows.push_back(joined({title, series.rival}, rival_cells(series, all.front())));
      if (!series.good()) status = 1;
    }
  }
  print_table(rows, 2, comparison.style);
  return status;
}

int compare_with_boehm(const Comparison& comparison) {
  std::vector<Row> rows = {
      joined(joined({workload_heading(comparison.sizing)}, versus_heading("Boehm")), {"longest pause ms"})};
  WorkloadRatios speeds;
  int status = 0;
  for (const std::string& workload : comparison.workloads) {
    const std::vector<Series> pair = run_beside_boehm(workload, {comparison.sizing}, comparison.runs);
    const Series &ours = pair[0], &theirs = pair[1];
    Row& row = rows.emplace_back(Row{workload_title(workload, comparison.sizing)});
    if (!ours.good() || !theirs.good()) {
      row.emplace_back("failed");
      status = 1;
      continue;
    }
    speeds.add(workload, speed_over(ours.runs, theirs.runs));
    row = joined(row, versus_cells(ours.runs, theirs.runs));
    row.push_back(both(median(ours.longest_pause_ms), median(theirs.longest_pause_ms), 1));
  }
  add_mean_rows(rows, comparison, {nullptr, nullptr, &speeds});
  print_table(rows, 1, comparison.style);
  return status;
}

}  // namespace tally::bench
