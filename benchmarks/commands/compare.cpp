#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "commands/series.h"

namespace tally::bench {
namespace {

Row figures(const Series& series, const Series& baseline) {
  if (!series.failure.empty()) return {"failed"};
  auto ratio = [&](auto statistic, std::vector<double> Series::*figure) -> std::string {
    return baseline.failure.empty() ? fmt::format("{:.2f}x", statistic(series.*figure) / statistic(baseline.*figure))
                                    : "-";
  };
  return {fmt::format("{:.1f}", median(series.milliseconds)),
          ratio(median, &Series::milliseconds),
          fmt::format("{:.1f}", std::ranges::min(series.milliseconds)),
          ratio(std::ranges::min, &Series::milliseconds),
          fmt::format("{:.1f}", median(series.rss_bytes) / kMegabyte),
          ratio(median, &Series::rss_bytes),
          series.longest_pause_ns.empty() ? "-" : fmt::format("{:.1f}", median(series.longest_pause_ns) / 1e6)};
}

std::string title(const std::string& workload, const Sizing& sizing) {
  auto limit = sizing.heap_for(workloads().at(workload)).limit_bytes;
  return limit ? fmt::format("{} ({:.0f} MB)", workload, static_cast<double>(*limit) / kMegabyte) : workload;
}

}  // namespace

int compare(const Comparison& comparison) {
  std::vector<Row> rows = {{comparison.sizing.default_sizing ? "workload" : "workload (limit)", "rival", "median ms",
                            "ratio", "min ms", "ratio", "peak RSS MB", "ratio", "longest pause ms"}};
  int status = 0;
  for (const std::string& workload : comparison.workloads) {
    if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "running {}\n", workload);
    std::vector<Series> all = run_interleaved(workload, comparison);
    for (const Series& series : all) {
      Row row = figures(series, all.front());
      row.insert(row.begin(), {&series == &all.front() ? title(workload, comparison.sizing) : "", series.rival});
      rows.push_back(row);
      if (!series.failure.empty()) {
        fmt::print(stderr, "tally-bench: {} on {} {}\n", workload, series.rival, series.failure);
        status = 1;
      }
    }
  }
  print_table(rows, 2, comparison.style);
  return status;
}

}  // namespace tally::bench
