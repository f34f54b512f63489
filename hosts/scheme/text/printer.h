// Values to text. Printing allocates nothing in the heap and does not recurse.
#pragma once

#include <string>

#include "vm/value.h"

namespace scheme {

enum class Style : std::uint8_t {
  kDisplay,
  kWrite,        // With datum labels for cycles.
  kWriteShared,  // With datum labels for all that appears twice.
};

// Ends the text with "..." once it is longer than `limit`.
std::string print(Value value, Style style, std::size_t limit = SIZE_MAX);

// An irritant as an error report shows it.
inline std::string print_briefly(Value value) { return print(value, Style::kWrite, 400); }

}  // namespace scheme
