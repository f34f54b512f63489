#include "io/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/escape.h"
#include "stats/text.h"

namespace tally::tool {

std::string plain(std::string_view text) {
  std::string escaped(text.size() * kMostEscapedBytes + 1, '\0');
  escaped.resize(escape_into(escaped, text).size());
  return escaped;
}

std::string shortened(std::string_view text, std::size_t length) {
  if (text.size() <= length) return std::string(text);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;
  return fmt::format("{}...", text.substr(0, length));
}

void warn(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("tally: {}\n", plain(message)).c_str(), stderr);
}

std::string bytes_text(std::int64_t bytes) {
  return fmt::format("{}{}", bytes < 0 ? "-" : "", human_bytes(std::abs(bytes)));
}

std::string count_text(std::int64_t count) {
  return fmt::format("{}{}", count < 0 ? "-" : "", human_count(std::abs(count)));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, std::abs(count) == 1 ? "" : "s");
}

void TextTable::add_note(std::string text) {
  std::vector<std::string> cells(rows_.back().size());
  cells.back() = std::move(text);
  add(std::move(cells));
}

void TextTable::print() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size() - 1));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) fmt::print("  {:>{}}", row[column], widths[column]);
    fmt::print("  {}\n", plain(row.back()));
  }
}

}  // namespace tally::tool
