#include "vm/symbol_table.h"

#include <tally/weak.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "vm/heap.h"

namespace scheme {
namespace {

constexpr std::size_t kLeastSymbolSlots = 64, kMostSymbolSlots = std::size_t{1} << 31;

}  // namespace

SymbolTable::SymbolTable(Heap& heap)
    : heap_(heap), entries_(heap.tables(Table::kSymbols)), chains_(heap.tables(Table::kSymbols)) {
  resize(kLeastSymbolSlots);
  if (tally_weak_roots_add(heap.tally(), drop_dead, this) != TALLY_OK) fail_out_of_memory();
}

SymbolTable::~SymbolTable() { tally_weak_roots_remove(heap_.tally(), drop_dead, this); }

// Takes the entries that may have died off their chains, newest first, and puts the survivors back.
void SymbolTable::drop_dead(tally_visitor* visitor, void* data) {
  SymbolTable& table = *static_cast<SymbolTable*>(data);
  auto& entries = table.entries_;
  std::size_t kept = tally_visitor_is_young(visitor) ? table.old_count_ : 0;
  for (std::size_t i = entries.size(); i-- > kept;) table.chain(entries[i].hash) = entries[i].next;
  for (Entry entry : std::span(entries).subspan(kept)) {
    tally_visit_value(visitor, &entry.symbol);
    if (entry.symbol == Value{}) continue;
    entries[kept] = entry;
    table.link(kept++);
  }
  entries.resize(kept);
  table.old_count_ = kept;
}

void SymbolTable::link(std::size_t index) {
  entries_[index].next = std::exchange(chain(entries_[index].hash), static_cast<std::uint32_t>(index + 1));
}

Value SymbolTable::intern(std::string_view name) {
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
  for (std::uint32_t number = chain(hash); number != 0; number = entries_[number - 1].next) {
    const Entry& entry = entries_[number - 1];
    if (entry.hash == hash && bytes_of(entry.symbol) == name) return entry.symbol;
  }
  if (entries_.size() == chains_.size()) make_room();
  const Value symbol = heap_.bytes(Type::kSymbol, name);
  entries_.push_back({symbol, hash, 0});
  link(entries_.size() - 1);
  return symbol;
}

void SymbolTable::make_room() {
  try {
    resize(2 * chains_.size());
  } catch (const std::bad_alloc&) {
    tally_collect(heap_.mutator(), TALLY_COLLECT_COMPACT);
    // With only a few entries freed, the next collection would come too soon.
    if (entries_.size() > chains_.size() / 4 * 3) resize(2 * chains_.size());
  }
}

void SymbolTable::shrink() {
  const std::size_t enough = std::max(std::bit_ceil(2 * entries_.size()), kLeastSymbolSlots);
  if (enough <= chains_.size() / 4) resize(enough);
}

void SymbolTable::resize(std::size_t capacity) {
  if (capacity > kMostSymbolSlots) throw std::bad_alloc();
  decltype(chains_) chains(capacity, heap_.tables(Table::kSymbols));
  decltype(entries_) entries(heap_.tables(Table::kSymbols));
  entries.reserve(capacity);
  entries.assign(entries_.begin(), entries_.end());
  chains_.swap(chains);
  entries_.swap(entries);
  for (std::size_t i = 0; i < entries_.size(); i++) link(i);
}

}  // namespace scheme
