// The Scheme side of a Tally heap: its types, allocation, stores and scoped roots.
//
// The one rule: any function that takes a Heap may move every object. A Value that is used after such a call must be
// in a Root, on the VM stack, or in another object. Values passed to the call itself are safe.
#pragma once

#include <array>
#include <utility>

#include "vm/error.h"
#include "vm/symbol_table.h"
#include "vm/table_memory.h"

namespace scheme {

class Heap;

// A local variable that the collector keeps up to date.
class Root {
 public:
  Root(Heap& heap, Value value);
  ~Root() { tally_root_pop(mutator_, &root_); }
  Root(const Root&) = delete;
  Root& operator=(const Root&) = delete;

  Root& operator=(Value value) {
    word_ = bits(value);
    return *this;
  }
  operator Value() const { return Value{word_}; }
  [[nodiscard]] bool is_at(const void* variable) const { return variable == &word_; }

 private:
  tally_mutator* mutator_;
  tally_root root_{};
  std::uint64_t word_;
};

[[noreturn, gnu::cold]] void fail_out_of_memory();

// Leaves the fields for the caller to fill, by plain assignment, before it allocates again.
template <class Object>
[[gnu::always_inline]] inline Object* allocate(tally_mutator* mutator, Type type, std::size_t size = sizeof(Object)) {
  void* object = tally_alloc_uninit(mutator, static_cast<tally_type>(type), size);
  if (object == nullptr) fail_out_of_memory();
  return static_cast<Object*>(object);
}

// Zeroed.
template <class Object>
Object* allocate_non_movable(tally_mutator* mutator, Type type, std::size_t size) {
  void* object = tally_alloc_non_movable(mutator, static_cast<tally_type>(type), size);
  if (object == nullptr) fail_out_of_memory();
  return static_cast<Object*>(object);
}

// Takes references to roots, as it reads them after allocating.
[[gnu::always_inline]] inline Value cons_rooted(tally_mutator* mutator, const auto& first, const auto& rest) {
  auto* pair = allocate<Pair>(mutator, Type::kPair);
  pair->car = first;
  pair->cdr = rest;
  return value_of(pair, kPairTag);
}

[[gnu::always_inline]] inline Value make_flonum(tally_mutator* mutator, double number) {
  auto* flonum = allocate<Flonum>(mutator, Type::kFlonum);
  flonum->number = number;
  return value_of(flonum, kFlonumTag);
}

// Every write to an object that is no longer new goes through here, for the generational barrier. Never collects.
[[gnu::always_inline]] inline void store(tally_mutator* mutator, Value object, Value& field, Value value) {
  tally_store_value(mutator, as<void>(object, bits(object) & kTagMask), &field, bits(value));
}

class Heap {
 public:
  // Registers the types, and attaches this thread to a heap that has none yet.
  explicit Heap(tally_heap* heap);

  [[nodiscard]] tally_mutator* mutator() const { return mutator_; }
  [[nodiscard]] tally_heap* tally() const { return tally_heap_of(mutator_); }

  // The `internal` space, for the VM's own tables.
  [[nodiscard]] TableMemory* tables(Table table) { return &tables_[static_cast<std::size_t>(table)]; }
  [[nodiscard]] SymbolTable& symbols() { return symbols_; }

  // The spaces outside the heap never collect, though garbage may hold the room that they need.
  auto* collecting_if_refused(auto try_allocate) {
    if (auto* block = try_allocate()) return block;
    tally_collect(mutator_, TALLY_COLLECT_COMPACT);
    if (auto* block = try_allocate()) return block;
    fail_out_of_memory();
  }

  Value cons(Value first, Value rest) { return cons_rooted(mutator_, Root(*this, first), Root(*this, rest)); }
  Value flonum(double number) { return make_flonum(mutator_, number); }
  Value filled(Type type, std::size_t count, Value fill);
  Value box(Value value, Value name);
  Value error(ErrorKind kind, Value message, Value irritants, Location where);
  Value sequence(Type type, std::size_t length);  // Zeroed.

  // These read their input after allocating, so it must lie outside the heap; values must be on the VM stack.
  Value object(Type type, std::span<const Value> values);
  Value list(std::span<const Value> values, Value end = kNil);
  Value string(std::u32string_view chars);
  Value bytes(Type type, std::string_view bytes);
  Value symbol(std::string_view name) { return symbols_.intern(name); }

  void store(Value object, Value& field, Value value) { scheme::store(mutator_, object, field, value); }

  // Keeps a value for good, and gives the number to find it by.
  std::size_t retain(Value value);
  [[nodiscard]] Value retained(std::size_t number) const { return slot(retained_, number); }
  [[nodiscard]] bool retains_in(const void* object) const { return value_of(object) == retained_; }

 private:
  tally_mutator* mutator_;
  std::array<TableMemory, std::to_underlying(Table::kCount)> tables_;
  SymbolTable symbols_;
  Root retained_;  // A vector in the heap. It costs one root, and a young collection looks only at what changed.
  std::size_t retained_count_ = 0;
};

inline Root::Root(Heap& heap, Value value) : mutator_(heap.mutator()), word_(bits(value)) {
  tally_root_push_value(mutator_, &root_, &word_);
}

// Builds a list from front to back.
class ListBuilder {
 public:
  explicit ListBuilder(Heap& heap) : heap_(heap), first_(heap, kNil), last_(heap, kNil) {}

  void add(Value element) {
    const Value pair = heap_.cons(element, kNil);
    finish(pair);
    last_ = pair;
  }
  Value finish(Value end = kNil) {
    if (last_ == kNil) return first_ = end;
    heap_.store(last_, pair_of(last_)->cdr, end);
    return first_;
  }

 private:
  Heap& heap_;
  Root first_, last_;
};

// The number of elements, or -1 if `list` is improper or circular.
std::int64_t list_length(Value list);

}  // namespace scheme
