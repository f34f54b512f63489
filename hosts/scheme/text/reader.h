// Text to syntax, for source files and for `read`.
#pragma once

#include <array>

#include "text/input.h"
#include "text/syntax.h"

namespace scheme {

struct CharName {
  std::string_view name;
  char32_t code;
};
inline constexpr std::array<CharName, 9> kCharNames = {{{"alarm", 7},
                                                        {"backspace", 8},
                                                        {"delete", 127},
                                                        {"escape", 27},
                                                        {"newline", 10},
                                                        {"null", 0},
                                                        {"return", 13},
                                                        {"space", 32},
                                                        {"tab", 9}}};

// The letters that may follow a backslash in a string, and what each stands for.
inline constexpr std::u32string_view kEscapeLetters = U"abtnr", kEscapedChars = U"\a\b\t\n\r";

bool is_delimiter(char32_t code);

// The next datum, or null at the end of the input.
const Syntax* read_datum(Input input, Arena& arena, std::uint16_t file);

Forms read_all(std::string text, Arena& arena, std::uint16_t file, bool fold_case = false);

}  // namespace scheme
