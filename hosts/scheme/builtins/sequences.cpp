// Vectors, strings and bytevectors. Each operation is written once, over a description of the three.
#include <algorithm>
#include <array>
#include <cstring>

#include "builtins/builtins.h"

namespace scheme {
namespace {

struct Vectors {
  static std::span<Value> view(Value vector) { return slots(checked(vector, is(vector, Type::kVector), "a vector")); }
  static Value make(Heap& heap, std::size_t length) { return heap.filled(Type::kVector, length, kFalse); }
  static Value wrap(Value element) { return element; }
  static Value unwrap(Value value) { return value; }
  // The vector may be old, so these go through the bulk forms of the write barrier.
  static void fill(Heap& heap, Value vector, std::span<Value> to, Value value) {
    tally_fill_values(heap.mutator(), as<void>(vector), to.data(), bits(value), to.size());
  }
  static void copy(Heap& heap, Value vector, Value* to, std::span<Value> from) {
    tally_copy_values(heap.mutator(), as<void>(vector), to, from.data(), from.size());
  }
};

template <class Element, Type kType>
struct Plain {
  static Value make(Heap& heap, std::size_t length) { return heap.sequence(kType, length); }
  static void fill(Heap& /*heap*/, Value /*object*/, std::span<Element> to, Element element) {
    std::ranges::fill(to, element);
  }
  static void copy(Heap& /*heap*/, Value /*object*/, Element* to, std::span<Element> from) {
    std::memmove(to, from.data(), from.size_bytes());
  }
};

struct Strings : Plain<char32_t, Type::kString> {
  static std::span<char32_t> view(Value string) {
    return elements<char32_t>(checked(string, is(string, Type::kString), "a string"));
  }
  static Value wrap(char32_t element) { return character(element); }
  static char32_t unwrap(Value value) { return char_arg(value); }
};

struct Bytevectors : Plain<std::uint8_t, Type::kBytevector> {
  static std::span<std::uint8_t> view(Value bytevector) { return elements<std::uint8_t>(bytevector_arg(bytevector)); }
  static Value wrap(std::uint8_t element) { return fixnum(element); }
  static std::uint8_t unwrap(Value value) { return byte_arg(value); }
};

// A view is good only until the next allocation. A new object may be filled by plain assignment until then, too.
template <class Kind>
struct Operations {
  static auto part(Arguments a, std::size_t sequence, std::size_t first_bound) {
    const auto [start, count] = range_args(a, first_bound, Kind::view(a[sequence]).size());
    return Kind::view(a[sequence]).subspan(start, count);
  }

  static Value make(Machine& m, Arguments a) {
    const Value made = Kind::make(m.heap, count_arg(a[0]));
    if (a.size() > 1) std::ranges::fill(Kind::view(made), Kind::unwrap(a[1]));
    return made;
  }
  static Value of(Machine& m, Arguments a) {
    const Value made = Kind::make(m.heap, a.size());
    std::ranges::transform(a, Kind::view(made).data(), Kind::unwrap);
    return made;
  }
  static Value length(Machine& /*m*/, Arguments a) { return fixnum(Kind::view(a[0]).size()); }
  static Value ref(Machine& /*m*/, Arguments a) {
    const auto all = Kind::view(a[0]);
    return Kind::wrap(all[index_arg(a[1], all.size())]);
  }
  static Value set(Machine& m, Arguments a) {
    const auto all = Kind::view(a[0]);
    Kind::fill(m.heap, a[0], all.subspan(index_arg(a[1], all.size()), 1), Kind::unwrap(a[2]));
    return kUnspecified;
  }
  static Value fill(Machine& m, Arguments a) {
    Kind::fill(m.heap, a[0], part(a, 0, 2), Kind::unwrap(a[1]));
    return kUnspecified;
  }
  template <class To = Kind>
  static Value copy(Machine& m, Arguments a) {
    const Value made = To::make(m.heap, part(a, 0, 1).size());
    std::ranges::transform(part(a, 0, 1), To::view(made).data(),
                           [](auto element) { return To::unwrap(Kind::wrap(element)); });
    return made;
  }
  static Value copy_into(Machine& m, Arguments a) {
    const auto to = Kind::view(a[0]);
    const std::size_t at = index_arg(a[1], to.size() + 1);
    if (part(a, 2, 3).size() > to.size() - at) fail("the elements do not fit at index", a[1]);
    Kind::copy(m.heap, a[0], to.data() + at, part(a, 2, 3));
    return kUnspecified;
  }
  static Value append(Machine& m, Arguments a) {
    std::size_t total = 0;
    for (const Value piece : a) total += Kind::view(piece).size();
    const Value made = Kind::make(m.heap, total);
    auto* next = Kind::view(made).data();
    for (const Value piece : a) next = std::ranges::copy(Kind::view(piece), next).out;
    return made;
  }
  static Value to_list(Machine& m, Arguments a) {
    const auto [start, count] = range_args(a, 1, Kind::view(a[0]).size());
    Value list = kNil;
    for (std::size_t i = start + count; i-- > start;) list = m.heap.cons(Kind::wrap(Kind::view(a[0])[i]), list);
    return list;
  }
  static Value from_list(Machine& m, Arguments a) {
    const Value made = Kind::make(m.heap, length_of_list_arg(a[0]));
    auto* next = Kind::view(made).data();
    for (Value rest = a[0]; rest != kNil; rest = cdr(rest)) *next++ = Kind::unwrap(car(rest));
    return made;
  }
};

Value make_vector(Machine& m, Arguments a) {
  return m.heap.filled(Type::kVector, count_arg(a[0]), a.size() > 1 ? a[1] : fixnum(0));
}

using V = Operations<Vectors>;
using S = Operations<Strings>;
using B = Operations<Bytevectors>;

constexpr auto kSequencePrimitives = std::to_array<Primitive>({
    {"make-vector", 1, 2, make_vector},
    {"vector", 0, kVariadic, RETURNING(m.heap.object(Type::kVector, a))},
    {"vector-length", 1, 1, V::length},
    {"vector-ref", 2, 2, V::ref},
    {"vector-set!", 3, 3, V::set},
    {"vector-fill!", 2, 4, V::fill},
    {"vector-copy", 1, 3, V::copy},
    {"vector-copy!", 3, 5, V::copy_into},
    {"vector-append", 0, kVariadic, V::append},
    {"vector->list", 1, 3, V::to_list},
    {"list->vector", 1, 1, V::from_list},
    {"vector->string", 1, 3, V::copy<Strings>},
    {"make-string", 1, 2, S::make},
    {"string", 0, kVariadic, S::of},
    {"string-length", 1, 1, S::length},
    {"string-ref", 2, 2, S::ref},
    {"string-set!", 3, 3, S::set},
    {"string-fill!", 2, 4, S::fill},
    {"string-copy", 1, 3, S::copy},
    {"substring", 2, 3, S::copy},
    {"string-copy!", 3, 5, S::copy_into},
    {"string-append", 0, kVariadic, S::append},
    {"string->list", 1, 3, S::to_list},
    {"list->string", 1, 1, S::from_list},
    {"string->vector", 1, 3, S::copy<Vectors>},
    {"make-bytevector", 1, 2, B::make},
    {"bytevector", 0, kVariadic, B::of},
    {"bytevector-length", 1, 1, B::length},
    {"bytevector-u8-ref", 2, 2, B::ref},
    {"bytevector-u8-set!", 3, 3, B::set},
    {"bytevector-copy", 1, 3, B::copy},
    {"bytevector-copy!", 3, 5, B::copy_into},
    {"bytevector-append", 0, kVariadic, B::append},
});

}  // namespace

Primitives sequence_primitives() { return kSequencePrimitives; }

}  // namespace scheme
