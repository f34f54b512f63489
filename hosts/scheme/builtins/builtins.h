// The primitives, and the argument checks that they share. Names that start with % are for the prelude alone.
#pragma once

#include "vm/machine.h"

namespace scheme {

using Primitives = std::span<const Primitive>;

Primitives number_primitives();
Primitives data_primitives();
Primitives sequence_primitives();
Primitives text_primitives();
Primitives port_primitives();
Primitives system_primitives();
Primitives table_primitives();
Primitives trace_primitives();
Primitives weak_primitives();
std::vector<Primitive> all_primitives();

bool is_equal(Value x, Value y);

// False if some output is lost, or was when a dropped port was closed.
bool flush_all_ports();

// The text of prelude/*.scm. The build embeds it.
extern const std::string_view kPrelude;

// Writes "FILE:LINE: error: MESSAGE" to the standard error stream.
void report_error(const Machine& machine, Location where, std::string_view message);

// A primitive that is one expression of the machine `m` and the arguments `a`.
#define RETURNING(...) []([[maybe_unused]] Machine& m, [[maybe_unused]] Arguments a) -> Value { return __VA_ARGS__; }

inline Value checked(Value value, bool is_right, const char* expected) {
  if (!is_right) fail_expecting(expected, value);
  return value;
}
inline Value pair_arg(Value value) { return checked(value, is_pair(value), "a pair"); }
inline char32_t char_arg(Value value) { return char_of(checked(value, is_char(value), "a character")); }
inline std::u32string_view string_arg(Value value) {
  return chars_of(checked(value, is(value, Type::kString), "a string"));
}
inline Value bytevector_arg(Value value) { return checked(value, is(value, Type::kBytevector), "a bytevector"); }
inline std::size_t count_arg(Value value) {
  return bits(checked(value, is_fixnum(value) && fixnum_of(value) >= 0, "an exact integer that is not negative")) >> 1;
}
inline std::uint8_t byte_arg(Value value) {
  return static_cast<std::uint8_t>(
      fixnum_of(checked(value, is_fixnum(value) && bits(value) <= bits(fixnum(255)), "a byte")));
}
inline std::size_t index_arg(Value value, std::size_t size) {
  if (count_arg(value) >= size) fail("index out of range:", value);
  return count_arg(value);
}
inline std::size_t length_of_list_arg(Value value) {
  const std::int64_t length = list_length(value);
  if (length < 0) fail_expecting("a list", value);
  return static_cast<std::size_t>(length);
}

struct Range {
  std::size_t start, count;
};

// The optional `start` and `end` arguments, from `a[first]` on.
inline Range range_args(Arguments a, std::size_t first, std::size_t size) {
  const std::size_t end = a.size() > first + 1 ? index_arg(a[first + 1], size + 1) : size;
  const std::size_t start = a.size() > first ? index_arg(a[first], end + 1) : 0;
  return {start, end - start};
}

// (op a b c ...): whether `holds` for each neighbouring pair. It checks the types of all.
inline Value chain(Arguments a, auto convert, auto holds) {
  bool result = true;
  auto previous = convert(a[0]);
  for (const Value value : a.subspan(1)) {
    const auto next = convert(value);
    result = result && holds(previous, next);
    previous = next;
  }
  return boolean(result);
}

}  // namespace scheme
