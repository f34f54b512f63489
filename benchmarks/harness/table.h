// Tables of results, and the text of their cells.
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

std::string number(double value, int decimals);
std::string multiple(double ratio);                           // 1.25x
std::string both(double first, double second, int decimals);  // 4 / 5
std::string percent_over(double ratio);                       // +25.0%
Row joined(Row left, const Row& right);

}  // namespace tally::bench
