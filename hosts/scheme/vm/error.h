// How C++ code fails. The interpreter turns a Failure into an error object and raises it in Scheme.
#pragma once

#include <string>
#include <utility>

#include "vm/value.h"

namespace scheme {

struct Location {
  std::uint32_t line = 0;
  std::uint16_t file = 0;  // An index into Machine::files. Zero stands for the prelude, or for no place.

  [[nodiscard]] bool in_program() const { return file != 0; }
};

enum class ErrorKind : std::uint8_t { kGeneral, kRead, kFile, kOutOfMemory };

struct ErrorObject {
  tally_header header;
  Value message, irritants;
  Location where;
  ErrorKind kind;
};

struct Failure {
  std::string message;
  Value irritant = kUndefined;  // Needs no root, as unwinding allocates nothing.
  ErrorKind kind = ErrorKind::kGeneral;
  Location where = {};  // By default, the program's innermost running call.
};

// Ends the program. Scheme cannot catch it.
struct Exit {
  int status;
};

[[noreturn, gnu::cold]] void fail(std::string_view message, Value irritant = kUndefined);
[[noreturn, gnu::cold]] void fail_expecting(const char* what, Value got);

}  // namespace scheme
