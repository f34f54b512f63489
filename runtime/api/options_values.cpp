#include "api/options_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <system_error>
#include <utility>

namespace tally {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

struct Quantity {
  double number = 0;  // Exact for every whole number up to 2^53.
  std::string unit;   // In lower case.
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trim(text);
  Quantity quantity;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, quantity.number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  quantity.unit = trim({stop, end});
  for (char& letter : quantity.unit) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');  // Whatever the locale.
  }
  return quantity;
}

std::optional<std::uint64_t> within(double amount, std::uint64_t least, std::uint64_t most) {
  const bool in_range = amount >= static_cast<double>(least) && amount <= static_cast<double>(most);  // NaN is not.
  if (!in_range) return std::nullopt;
  return static_cast<std::uint64_t>(amount);
}

// The power of two that "", "b", "k", "kb", "kib" and so on stand for.
std::optional<int> unit_shift(std::string_view unit) {
  if (unit.empty() || unit == "b") return 0;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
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
  const std::optional<Quantity> size = parse_quantity(text);
  const std::optional<int> shift = size ? unit_shift(size->unit) : std::nullopt;
  if (!shift) return std::nullopt;
  if (*shift == 0 && size->number != std::floor(size->number)) return std::nullopt;  // A unit was forgotten.
  return within(std::ldexp(size->number, *shift), least, most);
}

std::optional<std::uint64_t> parse_duration(std::string_view text, std::uint64_t least, std::uint64_t most) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>(
      {{"ms", 1e6}, {"s", 1e9}, {"", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}});
  const std::optional<Quantity> time = parse_quantity(text);
  for (const auto& [unit, nanoseconds] : kUnits) {
    if (time && time->unit == unit) return within(std::round(time->number * nanoseconds), least, most);
  }
  return std::nullopt;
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
    } else if (open_quote != 0 || !kSpaces.contains(letter)) {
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
