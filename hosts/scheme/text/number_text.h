// Numbers to and from text.
#pragma once

#include <optional>
#include <string>

#include "text/syntax.h"

namespace scheme {

// A fixnum or flonum, or nothing if `text` is no number. Fails on an exact number that no fixnum can hold.
std::optional<Syntax> parse_number(std::string_view text, int radix = 10);

std::string format_number(Value number, int radix = 10);

// Fails unless `number` is an integer that a fixnum can hold.
Value to_exact(double number);

}  // namespace scheme
