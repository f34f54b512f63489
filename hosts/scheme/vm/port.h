// A port keeps its buffer in the heap, so a string or bytevector port needs no closing.
#pragma once

#include <cstdio>

#include "vm/value.h"

namespace scheme {

// Progress through a buffer. Bytes [position, end) are unread; an output port has written [0, end).
struct Cursor {
  std::size_t position = 0, end = 0;
  std::FILE* file = nullptr;  // Null if the buffer is all there is.
  std::uint32_t line = 1;
  bool fold_case = false;
};

struct Port {
  static constexpr std::int64_t kInput = 1, kOutput = 2, kTextual = 4, kBinary = 8, kOpen = 16;

  tally_header header;
  Value buffer;  // A bytevector.
  Cursor cursor;
  std::int64_t flags;
};

}  // namespace scheme
