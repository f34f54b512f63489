#include "commands/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tally::bench {

void print_table(const std::vector<Row>& rows, std::size_t label_columns, TableStyle style) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); i++) widths[i] = std::max(widths[i], row[i].size());
  }
  auto print_row = [&](Row row) {
    row.resize(widths.size());
    for (std::size_t i = 0; i < row.size(); i++) {
      row[i].insert(i < label_columns ? row[i].size() : 0, widths[i] - row[i].size(), ' ');
    }
    if (style == TableStyle::kMarkdown) {
      fmt::print("| {} |\n", fmt::join(row, " | "));
    } else {
      fmt::print("{}\n", fmt::join(row, "  "));
    }
  };

  Row rule;
  for (std::size_t width : widths) {
    rule.emplace_back(width, '-');
    if (style == TableStyle::kMarkdown && rule.size() > label_columns) rule.back().back() = ':';
  }
  print_row(rows.front());
  print_row(rule);
  std::for_each(rows.begin() + 1, rows.end(), print_row);
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  double rank = fraction * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<std::size_t>(rank)], values[static_cast<std::size_t>(std::ceil(rank))],
                   rank - std::floor(rank));
}

}  // namespace tally::bench
