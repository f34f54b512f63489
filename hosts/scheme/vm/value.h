// A Scheme value is one word. Its low bits say what it is:
//
//   xx1  a 63-bit integer        010  a pair       000  any other object; its header gives the type
//   110  a character or constant 100  a flonum
#pragma once

#include <tally/tally.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace scheme {

enum class Value : std::uint64_t {};

constexpr std::uint64_t kTagMask = 7, kObjectTag = 0, kPairTag = 2, kFlonumTag = 4, kImmediateTag = 6;

// All that Tally needs to know to find the references among our values.
constexpr tally_encoding kEncoding = {.tag_mask = kTagMask,
                                      .pointer_tags = 1U << kObjectTag | 1U << kPairTag | 1U << kFlonumTag};

constexpr Value kFalse{0x0E}, kTrue{0x16}, kNil{0x1E}, kEof{0x26}, kUnspecified{0x2E};
constexpr Value kUndefined{0x36};  // Fills a variable until its definition has run. Programs never see it.

constexpr std::uint64_t bits(Value value) { return static_cast<std::uint64_t>(value); }
constexpr std::int64_t signed_bits(Value value) { return static_cast<std::int64_t>(value); }
constexpr Value boolean(bool truth) { return truth ? kTrue : kFalse; }

constexpr std::int64_t kMaxFixnum = INT64_MAX / 2, kMinFixnum = INT64_MIN / 2;
constexpr bool is_fixnum(Value value) { return (bits(value) & 1) != 0; }
constexpr bool are_fixnums(Value a, Value b) { return (bits(a) & bits(b) & 1) != 0; }
constexpr Value fixnum(std::integral auto number) { return Value{static_cast<std::uint64_t>(number) << 1 | 1}; }
constexpr std::int64_t fixnum_of(Value value) { return signed_bits(value) >> 1; }

constexpr bool is_scalar(std::int64_t code) { return code >= 0 && code <= 0x10FFFF && (code >> 11) != 0x1B; }
constexpr bool is_char(Value value) { return (bits(value) & 0xFF) == kImmediateTag; }
constexpr Value character(char32_t code) { return Value{std::uint64_t{code} << 8 | kImmediateTag}; }
constexpr char32_t char_of(Value value) { return static_cast<char32_t>(bits(value) >> 8); }

// In the order of registration, which is how Tally numbers types.
enum class Type : tally_type {
  kPair = 1,
  kFlonum,
  kVector,
  kString,
  kBytevector,
  kSymbol,
  kClosure,     // Slots: the code, then the captured variables.
  kCaseLambda,  // Slots: a closure for each clause.
  kPrimitive,   // Slots: an index into Machine::primitives, and the name.
  kRecord,      // Slots: the record type, then the fields. A record type is a record of #f, its name and theirs.
  kValues,      // Slots: the results of `values`, unless there is just one.
  kBox,
  kError,
  kPort,
  kCode,
  kFrames,
  kContinuation,
  kHashTable,
  kHashEntries,
  kHashChains,
  kEphemeron,
  kWeakBox,
  kTicket,
};

// The part of an object that follows its fixed fields.
template <class Element, class Object>
Element* tail(Object* object) {
  return reinterpret_cast<Element*>(object + 1);
}

struct Pair {
  tally_header header;
  Value car, cdr;
};

struct Flonum {
  tally_header header;
  double number;
};

// A string (char32_t), bytevector (uint8_t) or symbol (UTF-8). The elements follow.
struct Sequence {
  tally_header header;
  std::size_t length;
};

// A global variable, or a local one that is assigned.
struct Box {
  tally_header header;
  Value value, name;
};

// The two casts between words and pointers. A pointer is good only until the next allocation.
template <class Object>
Object* as(Value value, std::uint64_t tag = kObjectTag) {
  return reinterpret_cast<Object*>(bits(value) - tag);
}
inline Value value_of(const void* object, std::uint64_t tag = kObjectTag) {
  return Value{reinterpret_cast<std::uint64_t>(object) + tag};
}

constexpr bool is_pair(Value value) { return ((bits(value) - kPairTag) & kTagMask) == 0; }
constexpr bool is_flonum(Value value) { return ((bits(value) - kFlonumTag) & kTagMask) == 0; }
constexpr bool is_object(Value value) { return (bits(value) & kTagMask) == kObjectTag; }
constexpr bool is_reference(Value value) { return (kEncoding.pointer_tags >> (bits(value) & kTagMask) & 1) != 0; }
inline Type type_of(Value object) { return Type{tally_type_of(as<tally_header>(object))}; }
inline bool is(Value value, Type type) { return is_object(value) && type_of(value) == type; }

inline Pair* pair_of(Value pair) { return as<Pair>(pair, kPairTag); }
inline Value car(Value pair) { return pair_of(pair)->car; }
inline Value cdr(Value pair) { return pair_of(pair)->cdr; }
inline double flonum_of(Value flonum) { return as<Flonum>(flonum, kFlonumTag)->number; }
inline double real_of(Value number) {
  return is_fixnum(number) ? static_cast<double>(fixnum_of(number)) : flonum_of(number);
}

// Of an object that is nothing but values. Tally knows its size, so it needs no length field.
inline Value& slot(Value object, std::size_t index) { return tail<Value>(as<tally_header>(object))[index]; }
inline std::span<Value> slots(Value object) {
  return {&slot(object, 0), tally_size_of(as<tally_header>(object)) / sizeof(Value) - 1};
}

template <class Element>
std::span<Element> elements(Value sequence) {
  return {tail<Element>(as<Sequence>(sequence)), as<Sequence>(sequence)->length};
}
inline std::u32string_view chars_of(Value string) {
  return {elements<char32_t>(string).data(), as<Sequence>(string)->length};
}
inline std::string_view bytes_of(Value symbol_or_bytevector) {
  return {elements<char>(symbol_or_bytevector).data(), as<Sequence>(symbol_or_bytevector)->length};
}

inline bool is_record_of(Value value, Value type) { return is(value, Type::kRecord) && slot(value, 0) == type; }

inline bool is_eqv(Value a, Value b) {
  return a == b || (is_flonum(a) && is_flonum(b) &&
                    __builtin_bit_cast(std::uint64_t, flonum_of(a)) == __builtin_bit_cast(std::uint64_t, flonum_of(b)));
}

}  // namespace scheme
