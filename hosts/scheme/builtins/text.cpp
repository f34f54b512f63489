// Characters, symbols, and strings as text. Classes and cases come from the C library's C.UTF-8 locale.
#include <array>
#include <cwctype>
#include <functional>

#include "builtins/builtins.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

// The zeros of Unicode's runs of decimal digits in the Basic Multilingual Plane. The C library knows only the first.
constexpr std::u32string_view kZeros =
    U"0\u0660\u06F0\u07C0\u0966\u09E6\u0A66\u0AE6\u0B66\u0BE6\u0C66\u0CE6\u0D66\u0DE6\u0E50\u0ED0"
    U"\u0F20\u1040\u1090\u17E0\u1810\u1946\u19D0\u1A80\u1A90\u1B50\u1BB0\u1C40\u1C50\uA620\uA8D0\uA900"
    U"\uA9D0\uA9F0\uAA50\uABF0\uFF10";

Value digit_value(char32_t code) {
  for (const char32_t zero : kZeros) {
    if (code < zero + 10) return code >= zero ? fixnum(code - zero) : kFalse;
  }
  return kFalse;
}

char32_t upcase(char32_t code) { return std::towupper(code); }
char32_t downcase(char32_t code) { return std::towlower(code); }
char32_t foldcase(char32_t code) { return code == U'ı' || code == U'İ' ? code : downcase(upcase(code)); }

// Adds the two common rules that look beyond one character: sharp s is two letters, and sigma has a final form.
template <char32_t (*convert)(char32_t)>
std::u32string convert_case(Value string) {
  const std::u32string_view chars = string_arg(string);
  const auto is_letter_at = [&](std::size_t i) { return i < chars.size() && std::iswalpha(chars[i]) != 0; };
  std::u32string out;
  for (std::size_t i = 0; i < chars.size(); i++) {
    if (chars[i] == U'ß' && convert != downcase) {
      out.append(2, convert('s'));
    } else if (chars[i] == U'Σ' && convert == downcase && is_letter_at(i - 1) && !is_letter_at(i + 1)) {
      out += U'ς';
    } else {
      out += convert(chars[i]);
    }
  }
  return out;
}

template <char32_t (*convert)(char32_t)>
Value char_case(Machine& /*m*/, Arguments a) {
  return character(convert(char_arg(a[0])));
}

template <char32_t (*convert)(char32_t)>
Value string_case(Machine& m, Arguments a) {
  return m.heap.string(convert_case<convert>(a[0]));
}

template <int (*test)(std::wint_t)>
Value char_class(Machine& /*m*/, Arguments a) {
  return boolean(test(char_arg(a[0])) != 0);
}

template <auto key, class Order>
Value compare(Machine& /*m*/, Arguments a) {
  return chain(a, key, Order{});
}

Value symbol_arg(Value value) { return checked(value, is(value, Type::kSymbol), "a symbol"); }
Value boolean_arg(Value value) { return checked(value, value == kTrue || value == kFalse, "a boolean"); }
char32_t folded_char_arg(Value value) { return foldcase(char_arg(value)); }

Value integer_to_char(Machine& /*m*/, Arguments a) {
  checked(a[0], is_fixnum(a[0]) && is_scalar(fixnum_of(a[0])), "a Unicode scalar value");
  return character(static_cast<char32_t>(fixnum_of(a[0])));
}

Value is_whitespace(Machine& /*m*/, Arguments a) {
  constexpr std::u32string_view kOtherSpaces = U"\x85\u00A0\u2007\u202F";
  return boolean(std::iswspace(char_arg(a[0])) != 0 || kOtherSpaces.find(char_of(a[0])) < kOtherSpaces.size());
}

Value string_to_utf8(Machine& m, Arguments a) {
  const auto [start, count] = range_args(a, 1, string_arg(a[0]).size());
  return m.heap.bytes(Type::kBytevector, encode_utf8(chars_of(a[0]).substr(start, count)));
}

Value utf8_to_string(Machine& m, Arguments a) {
  const auto [start, count] = range_args(a, 1, bytes_of(bytevector_arg(a[0])).size());
  return m.heap.string(decode_utf8(bytes_of(a[0]).substr(start, count)));
}

#define SCHEME_ORDERINGS(prefix, key)                                                                                 \
  {prefix "=?", 1, kVariadic, compare<key, std::equal_to<>>}, {prefix "<?", 1, kVariadic, compare<key, std::less<>>}, \
      {prefix ">?", 1, kVariadic, compare<key, std::greater<>>},                                                      \
      {prefix "<=?", 1, kVariadic, compare<key, std::less_equal<>>}, {                                                \
    prefix ">=?", 1, kVariadic, compare<key, std::greater_equal<>>                                                    \
  }

constexpr auto kTextPrimitives = std::to_array<Primitive>({
    SCHEME_ORDERINGS("char", char_arg),
    SCHEME_ORDERINGS("char-ci", folded_char_arg),
    SCHEME_ORDERINGS("string", string_arg),
    SCHEME_ORDERINGS("string-ci", convert_case<foldcase>),
    {"symbol=?", 1, kVariadic, compare<symbol_arg, std::equal_to<>>},
    {"boolean=?", 1, kVariadic, compare<boolean_arg, std::equal_to<>>},
    {"char->integer", 1, 1, RETURNING(fixnum(char_arg(a[0])))},
    {"integer->char", 1, 1, integer_to_char},
    {"digit-value", 1, 1, RETURNING(digit_value(char_arg(a[0])))},
    {"char-alphabetic?", 1, 1,
     RETURNING(boolean(std::iswalpha(char_arg(a[0])) != 0 && digit_value(char_of(a[0])) == kFalse))},
    {"char-whitespace?", 1, 1, is_whitespace},
    {"char-upper-case?", 1, 1, char_class<::iswupper>},
    {"char-lower-case?", 1, 1, char_class<::iswlower>},
    {"char-upcase", 1, 1, char_case<upcase>},
    {"char-downcase", 1, 1, char_case<downcase>},
    {"char-foldcase", 1, 1, char_case<foldcase>},
    {"string-upcase", 1, 1, string_case<upcase>},
    {"string-downcase", 1, 1, string_case<downcase>},
    {"string-foldcase", 1, 1, string_case<foldcase>},
    {"string->symbol", 1, 1, RETURNING(m.heap.symbol(encode_utf8(string_arg(a[0]))))},
    {"symbol->string", 1, 1, RETURNING(m.heap.string(decode_utf8(bytes_of(symbol_arg(a[0])))))},
    {"string->utf8", 1, 3, string_to_utf8},
    {"utf8->string", 1, 3, utf8_to_string},
});

}  // namespace

Primitives text_primitives() { return kTextPrimitives; }

}  // namespace scheme
