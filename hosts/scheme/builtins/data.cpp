// Predicates, pairs, lists and records.
#include <array>

#include "builtins/builtins.h"

namespace scheme {
namespace {

bool is_eq(Value x, Value y) { return x == y; }

template <bool (*same)(Value, Value)>
Value equivalent(Machine& /*m*/, Arguments a) {
  return boolean(same(a[0], a[1]));
}

template <bool (*same)(Value, Value), bool kByKey>
Value search(Machine& /*m*/, Arguments a) {
  constexpr std::size_t kSuspectLength = 1 << 20;
  std::size_t steps = 0;
  Value rest = a[1];
  for (; is_pair(rest); rest = cdr(rest)) {
    if (same(a[0], kByKey ? car(pair_arg(car(rest))) : car(rest))) return kByKey ? car(rest) : rest;
    if (++steps == kSuspectLength) length_of_list_arg(a[1]);  // Fails on a cycle.
  }
  checked(a[1], rest == kNil, "a list");
  return kFalse;
}

Value append(Machine& m, Arguments a) {
  if (a.empty()) return kNil;
  ListBuilder result(m.heap);
  for (const Value& list : a.first(a.size() - 1)) {
    length_of_list_arg(list);
    for (Root rest(m.heap, list); rest != kNil; rest = cdr(rest)) result.add(car(rest));
  }
  return result.finish(a.back());
}

Value reverse(Machine& m, Arguments a) {
  length_of_list_arg(a[0]);
  Root result(m.heap, kNil);
  for (Root rest(m.heap, a[0]); rest != kNil; rest = cdr(rest)) result = m.heap.cons(car(rest), result);
  return result;
}

Value& field(Value record, Value type, Value index) {
  if (!is_record_of(record, type))
    fail("expected a record of type " + std::string(bytes_of(slot(type, 1))) + ", got", record);
  return slot(record, count_arg(index));
}

Value set(Machine& m, Value object, Value& field, Value value) {
  m.heap.store(object, field, value);
  return kUnspecified;
}

template <Type type>
Value has_type(Machine& /*m*/, Arguments a) {
  return boolean(is(a[0], type));
}

Value list_tail(Machine& /*m*/, Arguments a) {
  Value rest = a[0];
  for (std::size_t count = count_arg(a[1]); count > 0; count--, rest = cdr(rest)) {
    if (!is_pair(rest)) fail("index out of range:", a[1]);
  }
  return rest;
}

constexpr auto kDataPrimitives = std::to_array<Primitive>({
    {"eq?", 2, 2, equivalent<is_eq>},
    {"eqv?", 2, 2, equivalent<is_eqv>},
    {"equal?", 2, 2, equivalent<is_equal>},
    {"not", 1, 1, RETURNING(boolean(a[0] == kFalse))},
    {"null?", 1, 1, RETURNING(boolean(a[0] == kNil))},
    {"pair?", 1, 1, RETURNING(boolean(is_pair(a[0])))},
    {"list?", 1, 1, RETURNING(boolean(list_length(a[0]) >= 0))},
    {"char?", 1, 1, RETURNING(boolean(is_char(a[0])))},
    {"symbol?", 1, 1, has_type<Type::kSymbol>},
    {"string?", 1, 1, has_type<Type::kString>},
    {"vector?", 1, 1, has_type<Type::kVector>},
    {"bytevector?", 1, 1, has_type<Type::kBytevector>},
    {"port?", 1, 1, has_type<Type::kPort>},
    {"error-object?", 1, 1, has_type<Type::kError>},
    {"procedure?", 1, 1,
     RETURNING(boolean(is(a[0], Type::kClosure) || is(a[0], Type::kPrimitive) || is(a[0], Type::kCaseLambda)))},
    {"cons", 2, 2, RETURNING(m.heap.cons(a[0], a[1]))},
    {"car", 1, 1, RETURNING(car(pair_arg(a[0])))},
    {"cdr", 1, 1, RETURNING(cdr(pair_arg(a[0])))},
    {"set-car!", 2, 2, RETURNING(set(m, a[0], pair_of(pair_arg(a[0]))->car, a[1]))},
    {"set-cdr!", 2, 2, RETURNING(set(m, a[0], pair_of(pair_arg(a[0]))->cdr, a[1]))},
    {"list", 0, kVariadic, RETURNING(m.heap.list(a))},
    {"length", 1, 1, RETURNING(fixnum(length_of_list_arg(a[0])))},
    {"append", 0, kVariadic, append},
    {"reverse", 1, 1, reverse},
    {"list-tail", 2, 2, list_tail},
    {"memq", 2, 2, search<is_eq, false>},
    {"memv", 2, 2, search<is_eqv, false>},
    {"%member", 2, 2, search<is_equal, false>},
    {"assq", 2, 2, search<is_eq, true>},
    {"assv", 2, 2, search<is_eqv, true>},
    {"%assoc", 2, 2, search<is_equal, true>},
    {"%record", 1, kVariadic, RETURNING(m.heap.object(Type::kRecord, a))},
    {"%record?", 2, 2, equivalent<is_record_of>},
    {"%record-ref", 3, 3, RETURNING(field(a[0], a[1], a[2]))},
    {"%record-set!", 4, 4, RETURNING(set(m, a[0], field(a[0], a[1], a[3]), a[2]))},
});

}  // namespace

Primitives data_primitives() { return kDataPrimitives; }

}  // namespace scheme
