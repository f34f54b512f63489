// Strings are UTF-32 in the heap, and UTF-8 everywhere else.
#pragma once

#include <string>
#include <string_view>

namespace scheme {

void append_utf8(std::string& out, char32_t code);
std::string encode_utf8(std::u32string_view chars);

inline bool is_control(char32_t code) { return code < ' ' || (code >= 0x7F && code < 0xA0); }

// How many bytes a character that starts with `lead` has.
inline std::size_t utf8_length(unsigned char lead) { return lead < 0xC2 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4; }

// Removes the first character from `bytes`, which is not empty. A malformed byte gives U+FFFD.
char32_t take_utf8(std::string_view& bytes);
std::u32string decode_utf8(std::string_view bytes);

}  // namespace scheme
