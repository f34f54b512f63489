#include "harness/table.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string number(double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); }

std::string multiple(double ratio) { return number(ratio, 2) + 'x'; }

std::string both(double first, double second, int decimals) {
  return number(first, decimals) + " / " + number(second, decimals);
}

std::string percent_over(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

Row joined(Row left, const Row& right) {
  left.append_range(right);
  return left;
}

}  // namespace tally::bench
