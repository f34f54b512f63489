// Text for a person's terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tally::tool {

// `text` with "\xNN" for control codes and invalid UTF-8. Every name from a trace goes through it.
[[nodiscard]] std::string plain(std::string_view text);

// At most `length` bytes of `text`, cut between characters, and then "..." if there is more.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t length);

// Prints "tally: MESSAGE" on stderr, escaped.
void warn(std::string_view message);

// "-1.50 KiB" and "-1,234".
[[nodiscard]] std::string bytes_text(std::int64_t bytes);
[[nodiscard]] std::string count_text(std::int64_t count);

// "1 block", "1,234 blocks".
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);

// Columns that are as wide as their contents. The last is aligned left and escaped; the others are aligned right.
class TextTable {
 public:
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  // A line that has only the last column.
  void add_note(std::string text);
  void print() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tally::tool
