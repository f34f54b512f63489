#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tally::bench {

inline constexpr double kMegabyte = 1e6;

enum class TableStyle : std::uint8_t { kText, kMarkdown };
using Row = std::vector<std::string>;

// The first row is the heading. The first `label_columns` are aligned left, and the rest right.
void print_table(const std::vector<Row>& rows, std::size_t label_columns, TableStyle style);

// `values` is not empty.
double quantile(std::vector<double> values, double fraction);
inline double median(const std::vector<double>& values) { return quantile(values, 0.5); }

}  // namespace tally::bench
