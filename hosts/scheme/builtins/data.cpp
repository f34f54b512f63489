// Equivalence, pairs, lists and records.
#include <array>
#include <random>
#include <unordered_map>

#include "builtins/builtins.h"

namespace scheme {
namespace {

// `equal?` for data of any depth, with or without cycles. Nothing allocates in the heap, so addresses can be keys.
// After Adams and Dybvig: most steps just compare, but now and then a run of steps also merges the two sides into
// one set, and skips sides that are in one set already. Merges are finite, so the walk ends.
class Comparison {
 public:
  bool equal(Value x, Value y) {
    while (step(x, y)) {
      if (todo_.empty()) return true;
      std::tie(x, y) = todo_.back();
      todo_.pop_back();
    }
    return false;
  }

 private:
  static constexpr int kPlainSteps = 2000, kMergingSteps = 20;

  bool step(Value x, Value y) {
    for (; x != y && is_pair(x) && is_pair(y); x = cdr(x), y = cdr(y)) {
      if (were_met(x, y)) return true;
      if (!compare_part(car(x), car(y))) return false;
    }
    if (x == y || !is(x, Type::kVector) || !is(y, Type::kVector)) return equal_leaves(x, y);
    if (slots(x).size() != slots(y).size()) return false;
    if (were_met(x, y)) return true;
    for (std::size_t i = 0; i < slots(x).size(); i++) {
      if (!compare_part(slot(x, i), slot(y, i))) return false;
    }
    return true;
  }

  bool compare_part(Value x, Value y) {
    if (x == y || !(is_pair(x) || is(x, Type::kVector))) return equal_leaves(x, y);
    todo_.emplace_back(x, y);
    return true;
  }

  static bool equal_leaves(Value x, Value y) {
    if (is_eqv(x, y)) return true;
    if (is(x, Type::kString) && is(y, Type::kString)) return chars_of(x) == chars_of(y);
    return is(x, Type::kBytevector) && is(y, Type::kBytevector) && bytes_of(x) == bytes_of(y);
  }

  bool were_met(Value x, Value y) {
    if (--fuel_ > 0) return false;
    x = representative(x);
    y = representative(y);
    if (x == y) {
      fuel_ = 0;
      return true;
    }
    merged_[x] = y;
    if (fuel_ < -kMergingSteps) fuel_ = static_cast<int>(random_() % kPlainSteps);
    return false;
  }

  Value representative(Value value) {
    for (auto entry = merged_.find(value); entry != merged_.end(); entry = merged_.find(value)) {
      if (const auto above = merged_.find(entry->second); above != merged_.end()) entry->second = above->second;
      value = entry->second;
    }
    return value;
  }

  std::vector<std::pair<Value, Value>> todo_;
  std::unordered_map<Value, Value> merged_;
  std::minstd_rand random_;  // Keeps the merging runs from falling into step with a cycle.
  int fuel_ = kPlainSteps;
};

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

bool is_equal(Value x, Value y) {
  return x == y || ((is_pair(x) || is_object(x)) && !is(x, Type::kSymbol) ? Comparison().equal(x, y) : is_eqv(x, y));
}

Primitives data_primitives() { return kDataPrimitives; }

}  // namespace scheme
