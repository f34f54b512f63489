// Arithmetic on fixnums and flonums. An exact result that does not fit is an error, never a wrong value.
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "builtins/builtins.h"
#include "text/number_text.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

__extension__ using Wide = __int128;  // Holds any sum or product of two fixnums.

bool is_number(Value value) { return is_fixnum(value) || is_flonum(value); }
bool is_finite(Value value) { return is_fixnum(value) || (is_flonum(value) && std::isfinite(flonum_of(value))); }
bool is_integer(Value value) {
  return is_fixnum(value) || (is_finite(value) && flonum_of(value) == std::floor(flonum_of(value)));
}
Value number_arg(Value value) { return checked(value, is_number(value), "a number"); }
double real_arg(Value value) { return real_of(number_arg(value)); }
double integer_arg(Value value) { return real_arg(checked(value, is_integer(value), "an integer")); }

// A long double holds every fixnum and every flonum, so mixed comparisons are exact.
long double comparable(Value value) {
  return is_fixnum(value) ? static_cast<long double>(fixnum_of(value)) : real_arg(value);
}

Value exact(Wide number) {
  if (number < kMinFixnum || number > kMaxFixnum) fail("integer overflow: exact integers have 63 bits");
  return fixnum(static_cast<std::int64_t>(number));
}

template <class Operation>
Value combine(Heap& heap, Value x, Value y) {
  if (are_fixnums(x, y)) return exact(Operation{}(Wide{fixnum_of(x)}, Wide{fixnum_of(y)}));
  const double left = real_arg(x);
  return heap.flonum(Operation{}(left, real_arg(y)));
}

Value divide(Heap& heap, Value x, Value y) {
  if (y == fixnum(0)) fail("division by zero");
  if (are_fixnums(x, y) && fixnum_of(x) % fixnum_of(y) == 0) return exact(fixnum_of(x) / fixnum_of(y));
  const double dividend = real_arg(x);
  return heap.flonum(dividend / real_arg(y));
}

// From the left. The running result is never held across an allocation, so it needs no root.
template <Value (*step)(Heap&, Value, Value)>
Value fold_from(Value result, Machine& m, Arguments a) {
  for (const Value& next : a) result = step(m.heap, result, next);
  return result;
}

template <Value (*step)(Heap&, Value, Value)>
Value fold(Machine& m, Arguments a) {
  return fold_from<step>(number_arg(a[0]), m, a.subspan(1));
}

Value negate(Heap& heap, Value x) { return is_fixnum(x) ? exact(-fixnum_of(x)) : heap.flonum(-real_arg(x)); }

template <class Order>
Value compare_numbers(Machine& /*m*/, Arguments a) {
  return chain(a, comparable, Order{});
}

template <class Order>
Value extreme(Heap& heap, Value x, Value y) {
  if (are_fixnums(x, y)) return Order{}(fixnum_of(y), fixnum_of(x)) ? y : x;
  const Value best = Order{}(comparable(y), comparable(x)) || std::isnan(real_arg(y)) ? y : x;
  return is_flonum(best) ? best : heap.flonum(real_arg(best));
}

enum class Rounding : std::uint8_t { kTruncate, kFloor };
enum class Part : std::uint8_t { kQuotient, kRemainder };

template <Rounding rounding, Part part>
Value divide_integers(Machine& m, Arguments a) {
  const auto finish = [](auto dividend, auto divisor, auto remainder) {
    if (rounding == Rounding::kFloor && remainder != 0 && (remainder < 0) != (divisor < 0)) remainder += divisor;
    return part == Part::kRemainder ? remainder : (dividend - remainder) / divisor;
  };
  const double x = integer_arg(a[0]);
  const double y = integer_arg(a[1]);
  if (y == 0) fail("division by zero");
  if (!are_fixnums(a[0], a[1])) return m.heap.flonum(finish(x, y, std::fmod(x, y) + 0.0));
  return exact(finish(fixnum_of(a[0]), fixnum_of(a[1]), fixnum_of(a[0]) % fixnum_of(a[1])));
}

double inexact_gcd(double x, double y) { return y == 0 ? std::abs(x) : inexact_gcd(y, std::fmod(x, y)); }

Value greatest_divisor(Heap& heap, Value x, Value y) {
  if (are_fixnums(x, y)) return exact(std::gcd(fixnum_of(x), fixnum_of(y)));
  return heap.flonum(inexact_gcd(integer_arg(x), integer_arg(y)));
}

Value least_multiple(Heap& heap, Value x, Value y) {
  if (are_fixnums(x, y)) {
    const std::int64_t divisor = std::max<std::int64_t>(std::gcd(fixnum_of(x), fixnum_of(y)), 1);
    return exact(Wide{std::abs(fixnum_of(x) / divisor)} * std::abs(fixnum_of(y)));
  }
  const double divisor = std::max(inexact_gcd(integer_arg(x), integer_arg(y)), 1.0);
  return heap.flonum(std::abs(real_of(x) / divisor * real_of(y)));
}

std::int64_t integer_root(std::int64_t number) {
  return static_cast<std::int64_t>(std::sqrt(static_cast<long double>(number)));
}

Value real_result(Heap& heap, double result, Arguments a) {
  if (std::isnan(result) && !std::isnan(real_arg(a[0])) && !std::isnan(real_arg(a.back()))) {
    fail("the result would be a complex number, for", a[0]);
  }
  return heap.flonum(result);
}

Value square_root(Machine& m, Arguments a) {
  if (is_fixnum(a[0]) && fixnum_of(a[0]) >= 0) {
    const std::int64_t root = integer_root(fixnum_of(a[0]));
    if (root * root == fixnum_of(a[0])) return fixnum(root);
  }
  return real_result(m.heap, std::sqrt(real_arg(a[0])), a);
}

Value power(Machine& m, Arguments a) {
  if (!are_fixnums(a[0], a[1]))
    return a[1] == fixnum(0) && is_number(a[0]) ? fixnum(1)
                                                : real_result(m.heap, std::pow(real_arg(a[0]), real_arg(a[1])), a);
  std::int64_t base = fixnum_of(a[0]);
  if (fixnum_of(a[1]) < 0 && base == 0) fail("division by zero");
  if (fixnum_of(a[1]) < 0 && std::abs(base) != 1) return m.heap.flonum(std::pow(real_arg(a[0]), real_arg(a[1])));
  Value result = fixnum(1);
  for (std::int64_t exponent = std::abs(fixnum_of(a[1])); exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = exact(Wide{fixnum_of(result)} * base);
    if (exponent > 1) base = fixnum_of(exact(Wide{base} * base));
  }
  return result;
}

template <double (*function)(double)>
Value rounded(Machine& m, Arguments a) {
  return is_fixnum(a[0]) ? a[0] : m.heap.flonum(function(real_arg(a[0])));
}

template <double (*function)(double)>
Value inexact(Machine& m, Arguments a) {
  return m.heap.flonum(function(real_arg(a[0])));
}

template <double (*function)(double)>
Value partial(Machine& m, Arguments a) {
  return real_result(m.heap, function(real_arg(a[0])), a);
}

int radix_arg(Arguments a) {
  if (a.size() < 2) return 10;
  return static_cast<int>(
      fixnum_of(checked(a[1], count_arg(a[1]) >= 2 && count_arg(a[1]) <= 36, "a radix from 2 to 36")));
}

Value number_to_string(Machine& m, Arguments a) {
  if (is_flonum(a[0]) && radix_arg(a) != 10) fail("an inexact number can be written only in radix 10");
  return m.heap.string(decode_utf8(format_number(number_arg(a[0]), radix_arg(a))));
}

Value string_to_number(Machine& m, Arguments a) {
  const std::optional<Syntax> number = parse_number(encode_utf8(string_arg(a[0])), radix_arg(a));
  return number ? to_value(m.heap, &*number) : kFalse;
}

constexpr auto kNumberPrimitives = std::to_array<Primitive>({
    {"+", 0, kVariadic, RETURNING(a.empty() ? fixnum(0) : fold<combine<std::plus<>>>(m, a))},
    {"*", 0, kVariadic, RETURNING(a.empty() ? fixnum(1) : fold<combine<std::multiplies<>>>(m, a))},
    {"-", 1, kVariadic, RETURNING(a.size() == 1 ? negate(m.heap, a[0]) : fold<combine<std::minus<>>>(m, a))},
    {"/", 1, kVariadic, RETURNING(a.size() == 1 ? divide(m.heap, fixnum(1), a[0]) : fold<divide>(m, a))},
    {"=", 1, kVariadic, compare_numbers<std::equal_to<>>},
    {"<", 1, kVariadic, compare_numbers<std::less<>>},
    {">", 1, kVariadic, compare_numbers<std::greater<>>},
    {"<=", 1, kVariadic, compare_numbers<std::less_equal<>>},
    {">=", 1, kVariadic, compare_numbers<std::greater_equal<>>},
    {"min", 1, kVariadic, fold<extreme<std::less<>>>},
    {"max", 1, kVariadic, fold<extreme<std::greater<>>>},
    {"abs", 1, 1, RETURNING(std::signbit(real_arg(a[0])) ? negate(m.heap, a[0]) : a[0])},
    {"quotient", 2, 2, divide_integers<Rounding::kTruncate, Part::kQuotient>},
    {"remainder", 2, 2, divide_integers<Rounding::kTruncate, Part::kRemainder>},
    {"floor-quotient", 2, 2, divide_integers<Rounding::kFloor, Part::kQuotient>},
    {"modulo", 2, 2, divide_integers<Rounding::kFloor, Part::kRemainder>},
    {"gcd", 0, kVariadic, RETURNING(fold_from<greatest_divisor>(fixnum(0), m, a))},
    {"lcm", 0, kVariadic, RETURNING(fold_from<least_multiple>(fixnum(1), m, a))},
    {"number?", 1, 1, RETURNING(boolean(is_number(a[0])))},
    {"rational?", 1, 1, RETURNING(boolean(is_finite(a[0])))},
    {"integer?", 1, 1, RETURNING(boolean(is_integer(a[0])))},
    {"exact-integer?", 1, 1, RETURNING(boolean(is_fixnum(a[0])))},
    {"exact?", 1, 1, RETURNING(boolean(is_fixnum(number_arg(a[0]))))},
    {"exact", 1, 1, RETURNING(is_fixnum(a[0]) ? a[0] : to_exact(real_arg(a[0])))},
    {"inexact", 1, 1, RETURNING(is_flonum(a[0]) ? a[0] : m.heap.flonum(real_arg(a[0])))},
    {"floor", 1, 1, rounded<::floor>},
    {"ceiling", 1, 1, rounded<::ceil>},
    {"truncate", 1, 1, rounded<::trunc>},
    {"round", 1, 1, rounded<::nearbyint>},
    {"exp", 1, 1, inexact<::exp>},
    {"sin", 1, 1, inexact<::sin>},
    {"cos", 1, 1, inexact<::cos>},
    {"tan", 1, 1, inexact<::tan>},
    {"asin", 1, 1, partial<::asin>},
    {"acos", 1, 1, partial<::acos>},
    {"log", 1, 2,
     RETURNING(real_result(m.heap, std::log(real_arg(a[0])) / (a.size() == 2 ? std::log(real_arg(a[1])) : 1), a))},
    {"atan", 1, 2,
     RETURNING(m.heap.flonum(a.size() == 2 ? std::atan2(real_arg(a[0]), real_arg(a[1])) : std::atan(real_arg(a[0]))))},
    {"sqrt", 1, 1, square_root},
    {"%integer-sqrt", 1, 1, RETURNING(fixnum(integer_root(static_cast<std::int64_t>(count_arg(a[0])))))},
    {"expt", 2, 2, power},
    {"number->string", 1, 2, number_to_string},
    {"string->number", 1, 2, string_to_number},
});

}  // namespace

Primitives number_primitives() { return kNumberPrimitives; }

}  // namespace scheme
