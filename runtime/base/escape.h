// Keeps users' names from acting as control codes in a message or a label. Nothing here allocates.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace tally {

struct Character {
  char32_t code;
  std::size_t bytes;
  bool is_valid;
};

// Of text that is not empty. A byte that starts no valid UTF-8 reads as U+FFFD.
[[nodiscard]] Character first_character(std::string_view text) noexcept;

// The most bytes that `escape_into` writes for one that it reads.
inline constexpr std::size_t kMostEscapedBytes = 4;

// Copies `text`, with "\xNN" for each byte of a control code or of invalid UTF-8, and ends it with a zero. What does
// not fit is left out. Escaping the result again changes nothing.
std::string_view escape_into(std::span<char> out, std::string_view text) noexcept;

}  // namespace tally
