#include "api/options_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace tally {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

// The power of two that "", "b", "k", "kb", "kib" and so on stand for, in either case.
std::optional<int> unit_shift(std::string_view text) {
  std::string unit(text);
  for (char& letter : unit) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');  // Whatever the locale.
  }
  if (unit.empty() || unit == "b") return 0;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = std::string_view(unit).substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return 10 * static_cast<int>(prefix + 1);
}

}  // namespace

std::string_view trim(std::string_view text) noexcept {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::optional<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) noexcept {
  text = trim(text);
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end || count < least || count > most) return std::nullopt;
  return count;
}

std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t least, std::uint64_t most) {
  text = trim(text);
  double number = 0;  // Exact for every size up to 2^53.
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const std::optional<int> shift = unit_shift(trim({stop, end}));
  if (error != std::errc() || !shift) return std::nullopt;
  if (*shift == 0 && number != std::floor(number)) return std::nullopt;  // A unit was forgotten.
  const double bytes = std::ldexp(number, *shift);
  const bool in_range = bytes >= static_cast<double>(least) && bytes <= static_cast<double>(most);  // NaN is not.
  if (!in_range) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::optional<std::vector<std::string>> split_words(std::string_view text) {
  std::vector<std::string> words;
  std::string word;
  char open_quote = 0;
  for (const char letter : text) {
    if (letter == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (letter == '"' || letter == '\'')) {
      open_quote = letter;
    } else if (open_quote != 0 || kSpaces.find(letter) == std::string_view::npos) {
      word += letter;
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, {}));
    }
  }
  if (open_quote != 0) return std::nullopt;
  if (!word.empty()) words.push_back(word);
  return words;
}

}  // namespace tally
