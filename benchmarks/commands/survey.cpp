#include <fmt/format.h>

#include <array>
#include <cmath>
#include <fstream>

#include "commands/chart.h"
#include "commands/series.h"

namespace tally::bench {
namespace {

constexpr std::array kFactors = {1.3, 2.0, 3.0, 5.0};

// A column of the table: Boehm's figure over Tally's, where both finished.
class Ratios {
 public:
  std::string add(const std::vector<Series>& pair, std::vector<double> Series::*figure) {
    if (!pair[0].failure.empty()) return "Tally fails";
    if (!pair[1].failure.empty()) return "Boehm fails";
    const double ratio = median(pair[1].*figure) / median(pair[0].*figure);
    log_sum_ += std::log(ratio);
    count_++;
    return fmt::format("{:.2f}x", ratio);
  }

  [[nodiscard]] std::string mean() const {
    return count_ == 0 ? "-" : fmt::format("{:.2f}x", std::exp(log_sum_ / count_));
  }

 private:
  double log_sum_ = 0;
  int count_ = 0;
};

std::optional<double> time_of(const Series& series) {
  return series.failure.empty() ? std::optional(median(series.milliseconds)) : std::nullopt;
}

}  // namespace

int survey(Comparison comparison, const std::string& chart_path) {
  std::ofstream chart;
  if (!chart_path.empty()) chart.open(chart_path);
  if (!chart) fail("cannot write " + chart_path);

  std::vector<Row> rows = {{"workload"}};
  for (const double factor : kFactors) rows[0].push_back(fmt::format("limit {}x", factor));
  rows[0].insert(rows[0].end(), {"no limit", "its RSS"});
  std::array<Ratios, kFactors.size() + 2> columns;
  std::vector<Panel> panels;
  int status = 0;
  for (const std::string& workload : comparison.workloads) {
    Row& row = rows.emplace_back(Row{workload});
    Panel& panel = panels.emplace_back(Panel{workload});
    for (std::size_t i = 0; i <= kFactors.size(); i++) {
      const bool is_limited = i < kFactors.size();
      comparison.rivals = {"tally", is_limited ? "boehm-tuned" : "boehm-stock"};
      comparison.sizing.default_sizing = !is_limited;
      if (is_limited) comparison.sizing.factor = kFactors[i];
      const std::vector<Series> pair = run_interleaved(workload, comparison);
      // Boehm may not fit in a tight heap. Any other failure is a fault.
      if (!pair[0].failure.empty() || (!pair[1].failure.empty() && pair[1].failure != "failed")) status = 1;
      row.push_back(columns[i].add(pair, &Series::milliseconds));
      if (is_limited) {
        panel.tally.push_back(time_of(pair[0]));
        panel.boehm.push_back(time_of(pair[1]));
      } else {
        row.push_back(columns.back().add(pair, &Series::rss_bytes));
      }
    }
  }
  Row& means = rows.emplace_back(Row{"geometric mean"});
  for (const Ratios& column : columns) means.push_back(column.mean());
  print_table(rows, 1, comparison.style);
  if (chart.is_open() && !(chart << draw_chart(kFactors, panels) << std::flush)) fail("cannot write " + chart_path);
  return status;
}

}  // namespace tally::bench
