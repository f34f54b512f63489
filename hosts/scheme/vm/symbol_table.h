// The interned symbols. The table lies outside the heap and keeps none of them alive.
#pragma once

#include <memory_resource>
#include <vector>

#include "vm/value.h"

namespace scheme {

class Heap;

class SymbolTable {
 public:
  explicit SymbolTable(Heap& heap);
  ~SymbolTable();
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  // May collect, so `name` must lie outside the heap.
  Value intern(std::string_view name);
  // Gives back the room of dead symbols, if there is much. Never collects, and throws `std::bad_alloc` at the limit.
  void shrink();

 private:
  // Entries are numbered from 1, in order of birth. A chain runs from the newest to the oldest, and ends in 0.
  struct Entry {
    Value symbol;
    std::uint32_t hash, next;
  };

  static void drop_dead(tally_visitor* visitor, void* data);
  std::uint32_t& chain(std::uint32_t hash) { return chains_[hash & (chains_.size() - 1)]; }
  void link(std::size_t index);
  void make_room();
  void resize(std::size_t capacity);

  Heap& heap_;
  std::pmr::vector<Entry> entries_;
  std::pmr::vector<std::uint32_t> chains_;  // As many as `entries_` has room for.
  std::size_t old_count_ = 0;               // This many entries have been through a collection.
};

}  // namespace scheme
