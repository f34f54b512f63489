#include "stats/json_writer.h"

#include <algorithm>

#include "base/escape.h"

namespace tally {
namespace {

void append_utf16_escape(std::string& out, char32_t unit) {
  out += "\\u";
  for (int shift = 12; shift >= 0; shift -= 4) out += "0123456789abcdef"[unit >> shift & 15];
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  constexpr std::u32string_view kWithShortEscapes = U"\"\\\b\f\n\r\t";
  constexpr std::string_view kShortEscapes = "\"\\bfnrt";
  const auto stands_for_itself = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  out += '"';
  for (;;) {
    const std::string_view plain(text.begin(), std::ranges::find_if_not(text, stands_for_itself));
    out += plain;
    text.remove_prefix(plain.size());
    if (text.empty()) break;
    const Character first = first_character(text);
    text.remove_prefix(first.bytes);
    if (const std::size_t at = kWithShortEscapes.find(first.code); at != std::u32string_view::npos) {
      out += {'\\', kShortEscapes[at]};
    } else if (first.code < 0x10000) {
      append_utf16_escape(out, first.code);
    } else {
      append_utf16_escape(out, 0xD800 + ((first.code - 0x10000) >> 10));
      append_utf16_escape(out, 0xDC00 + (first.code & 0x3FF));
    }
  }
  out += '"';
}

}  // namespace tally
