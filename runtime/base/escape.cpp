#include "base/escape.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tally {
namespace {

// Control codes, line separators, and the marks that reorder the text around them.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

Character first_character(std::string_view text) noexcept {
  constexpr Character kInvalid{0xFFFD, 1, false};
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t length = std::max<std::size_t>(ones, 1);
  if (ones == 1 || length >= kLeastOfLength.size() || length > text.size()) return kInvalid;
  char32_t code = lead & (0x7FU >> ones);
  for (const char letter : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::countl_one(byte) != 1) return kInvalid;
    code = code << 6 | (byte & 0x3FU);
  }
  const bool is_valid = code >= kLeastOfLength[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return is_valid ? Character{code, length, true} : kInvalid;
}

std::string_view escape_into(std::span<char> out, std::string_view text) noexcept {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::size_t used = 0;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::array<char, kMostEscapedBytes> escaped{'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    const Character first = first_character(text);
    const std::size_t length = first.is_valid && !is_control(first.code) ? first.bytes : 0;
    const std::string_view piece =
        length != 0 ? text.substr(0, length) : std::string_view(escaped.data(), escaped.size());
    if (used + piece.size() >= out.size()) break;
    used += piece.copy(&out[used], piece.size());
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out[used] = '\0';
  return {out.data(), used};
}

}  // namespace tally
