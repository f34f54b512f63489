#include "text/number_text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace scheme {
namespace {

struct Magnitude {
  long double number;  // Holds every fixnum exactly.
  bool is_exact;
};

std::optional<long double> parse_digits(std::string_view digits, int radix) {
  if (digits.empty()) return {};
  long double number = 0;
  for (const char digit : digits) {
    const std::size_t weight = std::string_view("0123456789abcdefghijklmnopqrstuvwxyz", radix).find(digit);
    if (weight == std::string_view::npos) return {};
    number = number * radix + weight;
  }
  return number;
}

std::optional<Magnitude> parse_magnitude(const std::string& text, int radix) {
  const std::size_t slash = text.find('/');
  if (const auto numerator = parse_digits(std::string_view(text).substr(0, slash), radix)) {
    if (slash == std::string::npos) return Magnitude{*numerator, true};
    const long double denominator = parse_digits(text.substr(slash + 1), radix).value_or(0);
    if (denominator == 0) return {};
    return Magnitude{*numerator / denominator, std::fmod(*numerator, denominator) == 0};
  }
  if (radix != 10 || text.find_first_of("0123456789.") != 0) return {};
  if (text.find_first_not_of("0123456789.e+-") != std::string::npos) return {};
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' ? std::optional(Magnitude{number, false}) : std::nullopt;
}

Value checked_exact(long double number) {
  if (number != std::floor(number) || std::isinf(number)) fail("only integers can be exact");
  if (number < kMinFixnum || number > kMaxFixnum) fail("integer overflow: exact integers have 63 bits");
  return fixnum(static_cast<std::int64_t>(number));
}

std::string format_flonum(double number) {
  if (std::isnan(number)) return "+nan.0";
  if (std::isinf(number)) return number > 0 ? "+inf.0" : "-inf.0";
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-7 && std::abs(number) < 1e21);
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 64> buffer{};
  const std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format).ptr);
  if (is_plain) return text.contains('.') ? text : text + ".0";
  const std::size_t exponent = text.find('e') + 1;
  return text.substr(0, exponent) + std::to_string(std::stoi(text.substr(exponent)));
}

}  // namespace

std::optional<Syntax> parse_number(std::string_view text, int radix) {
  if (text.empty() || (radix == 10 && std::isalpha(static_cast<unsigned char>(text[0])) != 0)) return {};
  std::string rest(text);
  std::ranges::transform(rest, rest.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  char exactness = 0;
  for (bool has_radix = false; rest.size() > 2 && rest[0] == '#'; rest.erase(0, 2)) {
    if (const std::size_t which = std::string_view("bodx").find(rest[1]); which < 4 && !has_radix) {
      radix = std::array{2, 8, 10, 16}[which];
      has_radix = true;
    } else if ((rest[1] == 'e' || rest[1] == 'i') && exactness == 0) {
      exactness = rest[1];
    } else {
      return {};
    }
  }
  const bool is_negative = rest[0] == '-';
  const bool has_sign = is_negative || rest[0] == '+';
  if (has_sign) rest.erase(0, 1);
  std::optional<Magnitude> magnitude = parse_magnitude(rest, radix);
  if (has_sign && rest == "inf.0") magnitude = {INFINITY, false};
  if (has_sign && rest == "nan.0") magnitude = {NAN, false};
  if (!magnitude) return {};
  const long double number = is_negative ? -magnitude->number : magnitude->number;
  if (exactness == 'e' || (exactness == 0 && magnitude->is_exact)) return Syntax{.immediate = checked_exact(number)};
  return Syntax{.kind = Syntax::Kind::kFlonum, .number = static_cast<double>(number)};
}

std::string format_number(Value number, int radix) {
  if (is_flonum(number)) return format_flonum(flonum_of(number));
  std::array<char, 65> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), fixnum_of(number), radix).ptr};
}

Value to_exact(double number) { return checked_exact(number); }

}  // namespace scheme
