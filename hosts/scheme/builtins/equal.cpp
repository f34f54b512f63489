// `equal?`.
#include <algorithm>
#include <random>
#include <unordered_map>

#include "builtins/builtins.h"

namespace scheme {
namespace {

bool has_parts(Value value) { return is_pair(value) || is(value, Type::kVector); }

bool equal_leaves(Value x, Value y) {
  if (!is_object(x) || !is_object(y) || x == y) return is_eqv(x, y);
  if (type_of(x) != type_of(y)) return false;
  if (type_of(x) == Type::kString) return std::ranges::equal(chars_of(x), chars_of(y));
  return type_of(x) == Type::kBytevector && bytes_of(x) == bytes_of(y);
}

// Compares small data by plain recursion, which needs no memory. The answer means nothing once `fuel` is negative.
bool equal_within(int& fuel, Value x, Value y) {
  for (; x != y && is_pair(x) && is_pair(y); x = cdr(x), y = cdr(y)) {
    if (--fuel < 0 || (car(x) != car(y) && !equal_within(fuel, car(x), car(y)))) return false;
  }
  if (x == y || !is(x, Type::kVector) || !is(y, Type::kVector)) return equal_leaves(x, y);
  return std::ranges::equal(slots(x), slots(y),
                            [&](Value a, Value b) { return --fuel >= 0 && equal_within(fuel, a, b); });
}

// For data of any depth, with or without cycles. Nothing allocates in the heap, so addresses can be keys.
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
    if (x == y || !has_parts(x)) return equal_leaves(x, y);
    todo_.emplace_back(x, y);
    return true;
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

}  // namespace

bool is_equal(Value x, Value y) {
  if (!has_parts(x)) return equal_leaves(x, y);
  constexpr int kMostQuickParts = 200;
  int fuel = kMostQuickParts;
  return equal_within(fuel, x, y) || (fuel < 0 && Comparison().equal(x, y));
}

}  // namespace scheme
