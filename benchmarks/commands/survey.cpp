// Tally against Boehm, from a tight heap to one with no limit.

#include <fmt/core.h>

#include <array>
#include <fstream>

#include "commands/chart.h"
#include "commands/series.h"
#include "commands/versus.h"

namespace tally::bench {
namespace {

constexpr std::array kFactors = {1.3, 2.0, 3.0, 5.0};

double live_megabytes(const std::string& workload, double scale) {
  return static_cast<double>(workloads().at(workload).declared_live_bytes(scale)) / kMegabyte;
}

std::optional<double> plotted_time(const Series& series) {
  return series.good() ? std::optional(median(times_of(series.runs))) : std::nullopt;
}

class Survey {
 public:
  explicit Survey(const Comparison& comparison) : comparison_(comparison) {
    for (const double factor : kFactors) rows_[0].push_back(fmt::format("limit {}x", factor));
    rows_[0].insert(rows_[0].end(), {"no limit", "its RSS"});
  }

  void add(const std::string& workload, Sizing sizing) {
    Row& row = rows_.emplace_back(Row{workload, number(live_megabytes(workload, sizing.scale), 1)});
    Panel& panel = panels.emplace_back(Panel{workload});
    for (std::size_t i = 0; i < kFactors.size(); i++) {
      sizing.factor = kFactors[i];
      const std::vector<Series> pair = add_speed(row, workload, sizing, limited_[i]);
      panel.tally.push_back(plotted_time(pair[0]));
      panel.boehm.push_back(plotted_time(pair[1]));
    }
    sizing.default_sizing = true;
    const std::vector<Series> pair = add_speed(row, workload, sizing, unlimited_);
    if (pair[0].good() && pair[1].good()) {
      row.push_back(rss_.add(workload, megabytes_of(pair[1].runs) / megabytes_of(pair[0].runs)));
    }
  }

  void print() {
    std::vector<const WorkloadRatios*> columns = {nullptr};
    for (const WorkloadRatios& ratios : limited_) columns.push_back(&ratios);
    columns.insert(columns.end(), {&unlimited_, &rss_});
    add_mean_rows(rows_, comparison_, columns);
    print_table(rows_, 1, comparison_.style);
  }

  std::vector<Panel> panels;
  bool failed = false;

 private:
  std::vector<Series> add_speed(Row& row, const std::string& workload, const Sizing& sizing, WorkloadRatios& speeds) {
    std::vector<Series> pair = run_beside_boehm(workload, {sizing}, comparison_.runs);
    const Series &ours = pair[0], &theirs = pair[1];
    // Boehm may not fit under a limit, which is a result. Any other failure is a fault.
    const bool did_not_fit = theirs.outcome == Series::Outcome::kFailed && !sizing.default_sizing;
    failed = failed || !ours.good() || !(theirs.good() || did_not_fit);
    if (ours.good() && theirs.good()) {
      row.push_back(speeds.add(workload, speed_over(ours.runs, theirs.runs)));
    } else {
      row.emplace_back(ours.good() ? "Boehm fails" : "Tally fails");
    }
    return pair;
  }

  const Comparison& comparison_;
  std::vector<Row> rows_ = {{"workload", "live MB"}};
  std::array<WorkloadRatios, kFactors.size()> limited_;
  WorkloadRatios unlimited_, rss_;
};

}  // namespace

int survey(const Comparison& comparison, double least_live_megabytes, const std::string& chart_path) {
  std::ofstream chart;
  if (!chart_path.empty()) chart.open(chart_path);
  if (!chart) fail("cannot write " + chart_path);

  Survey results(comparison);
  for (const std::string& workload : comparison.workloads) {
    Sizing sizing = comparison.sizing;
    while (live_megabytes(workload, sizing.scale) < least_live_megabytes) sizing.scale *= 1.02;
    results.add(workload, sizing);
  }
  results.print();
  if (chart.is_open() && !(chart << draw_chart(kFactors, results.panels) << std::flush)) {
    fail("cannot write " + chart_path);
  }
  return results.failed ? 1 : 0;
}

}  // namespace tally::bench
