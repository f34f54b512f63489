// What workloads are written with.
//
// An object type has a `header` first, a number `kType` and a `layout()`. A workload leaves what is live at its end
// to the process's exit, so no rival is timed on tearing it down.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "rivals/rival.h"

namespace tally::bench {

template <class... Types>
void define(Mutator auto m) {
  (m.define(Types::kType, Types::layout()), ...);
}

// The caller fills every field, by plain assignment, before its next allocation. May collect.
template <class T, Fill kFill = Fill::kUninitialized>
[[gnu::always_inline]] inline T* make(Mutator auto m, std::size_t size = sizeof(T)) {
  constexpr bool kPointerFree = T::layout().refs == 0 && T::layout().tail_refs == 0;
  constexpr Request kRequest{T::kType, kPointerFree ? Contents::kPointerFree : Contents::kReferences, kFill};
  return static_cast<T*>(m.allocate(kRequest, size));
}

// Keeps a local variable good across allocations.
template <Mutator M>
class Root {
 public:
  template <class T>
  Root(M m, T*& variable) : m_(m) {
    m_.push_root(root_, variable);
  }
  Root(const Root&) = delete;
  ~Root() { m_.pop_root(root_); }

 private:
  M m_;
  tally_root root_;
};

// An array of references, whose length the workload knows.
template <Mutator M, class T, tally_type kNumber>
struct Table {
  static constexpr tally_type kType = kNumber;
  static constexpr tally_type_info layout() { return {.name = "table", .tail_refs = sizeof(tally_header)}; }
  static constexpr std::size_t bytes(std::size_t length) { return offsetof(Table, first) + length * sizeof(T*); }
  static Table* create(M m, std::size_t length) { return make<Table, Fill::kZeroed>(m, bytes(length)); }

  T*& at(std::size_t index) {
    return reinterpret_cast<T**>(reinterpret_cast<std::byte*>(this) + offsetof(Table, first))[index];
  }

  [[no_unique_address]] typename M::Header header;
  T* first;
};

// Pointer-free words that know their number.
template <Mutator M, tally_type kNumber>
struct Blob {
  static constexpr tally_type kType = kNumber;
  static constexpr tally_type_info layout() { return {.name = "blob"}; }
  static constexpr std::size_t bytes(std::size_t length) { return sizeof(Blob) + length * sizeof(std::uint64_t); }
  static Blob* create(M m, std::size_t length, std::uint64_t word) {
    Blob* blob = make<Blob>(m, bytes(length));
    M::set_size(blob->header, bytes(length));
    std::fill_n(blob->words(), length, word);
    return blob;
  }

  std::uint64_t* words() { return reinterpret_cast<std::uint64_t*>(this + 1); }
  std::size_t length() const { return (M::size_of(header) - sizeof(Blob)) / sizeof(std::uint64_t); }
  std::uint64_t digest() { return length() + words()[0] + words()[length() - 1]; }

  typename M::SizedHeader header;
};

// Four words in Tally: a link and two numbers.
template <Mutator M>
struct Cell {
  static constexpr tally_type kType = 1;
  static constexpr tally_type_info layout() { return {.name = "cell", .refs = TALLY_REF(Cell, next)}; }
  [[gnu::always_inline]] static Cell* create(M m, std::uint64_t number) {
    Cell* cell = make<Cell>(m);
    cell->next = nullptr;
    cell->number = number;
    cell->flags = 0;
    return cell;
  }

  [[no_unique_address]] typename M::Header header;
  Cell* next;
  std::uint64_t number, flags;
};

// A table of `length` new cells, numbered from zero.
template <Mutator M>
struct Cells {
  using Array = Table<M, Cell<M>, 2>;
  static constexpr std::size_t bytes(std::size_t length) { return Array::bytes(length) + length * sizeof(Cell<M>); }

  static Array* create(M m, std::size_t length) {
    Array* cells = Array::create(m, length);
    Root root(m, cells);
    for (std::size_t i = 0; i < length; i++) {
      Cell<M>* cell = Cell<M>::create(m, i);
      m.store(cells, cells->at(i), cell);
    }
    return cells;
  }
  static std::uint64_t sum(Array* cells, std::size_t length) {
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < length; i++) total += cells->at(i)->number * (i + 1);
    return total;
  }
};

// A linear congruential generator: the standard engines would cost more than the allocations being timed.
class Random {
 public:
  // `bound` is at most 2^32.
  std::uint64_t below(std::uint64_t bound) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return (state_ >> 32) * bound >> 32;
  }

 private:
  std::uint64_t state_ = 1;
};

inline std::size_t scaled(std::size_t count, double scale) {
  return std::max<std::size_t>(2, static_cast<std::size_t>(static_cast<double>(count) * scale));
}

// The depth at which a binary tree has about `scale` times the nodes.
inline int scaled_depth(int depth, double scale) {
  return std::max(6, depth + static_cast<int>(std::lround(std::log2(scale))));
}

}  // namespace tally::bench
