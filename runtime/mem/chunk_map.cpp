#include "mem/chunk_map.h"

#include <algorithm>
#include <utility>

#include "base/asan.h"

namespace tally {
namespace {

constexpr std::uintptr_t kLeastMargin = 512;  // Chunks on each side of the first: 2 GiB.

std::uintptr_t chunk_number(Address address) { return address.bits >> TALLY_IMPL_CHUNK_SHIFT; }

// Every barrier reads the table, so its lines are written only for a change. Release: pairs with `kind_of`.
void store_kind(std::uint8_t& entry, ChunkKind kind) {
  if (ChunkKind{entry} != kind) std::atomic_ref(entry).store(std::to_underlying(kind), std::memory_order_release);
}

}  // namespace

ChunkMap::~ChunkMap() {
  tables_.drain([&](Table& table) { metadata_.release(&table, sizeof(Table) + table.count); });
}

Address ChunkMap::try_reserve(std::size_t bytes, ChunkKind kind) noexcept {
  const Address start = os_.try_reserve(bytes, kChunkBytes);
  if (!start) return {};
  if (!try_cover(start, bytes)) {
    os_.unreserve(start, bytes);
    return {};
  }
  set_kind(start, bytes, kind);
  return start;
}

void ChunkMap::unreserve(Address start, std::size_t bytes) noexcept {
  set_kind(start, bytes, ChunkKind::kOutside);
  asan::unpoison(start, bytes);  // Or the next mapping there would inherit it.
  os_.unreserve(start, bytes);
}

void ChunkMap::set_kind(Address start, std::size_t bytes, ChunkKind kind) noexcept {
  const Table& table = *tables_.front();
  for (std::uintptr_t chunk = chunk_number(start); chunk <= chunk_number(start + (bytes - 1)); ++chunk) {
    store_kind(table.kinds()[chunk - table.first], kind);
  }
}

ChunkKind ChunkMap::kind_of(Address address) const noexcept {
  for (;;) {
    const tally_impl_chunk_map map = view();
    const std::uintptr_t index = chunk_number(address) - map.first;
    if (index >= map.count) return ChunkKind::kOutside;
    // Acquire: if the entry was zeroed because its table is outgrown, the second `view` sees the new table.
    const ChunkKind kind{__atomic_load_n(&map.kinds[index], __ATOMIC_ACQUIRE)};
    if (kind != ChunkKind::kOutside || view().kinds == map.kinds) return kind;
  }
}

bool ChunkMap::try_cover(Address start, std::size_t bytes) noexcept {
  const Table* old = tables_.front();
  std::uintptr_t low = chunk_number(start);
  std::uintptr_t high = chunk_number(start + bytes);
  if (old != nullptr) {
    if (low >= old->first && high <= old->first + old->count) return true;
    low = std::min(low, old->first);
    high = std::max(high, old->first + old->count);
  }
  const std::uintptr_t margin = std::max(kLeastMargin, old == nullptr ? 0 : old->count / 2);
  const std::uintptr_t first = saturating_sub(low, margin);
  const std::uintptr_t count = high + margin - first;

  void* block = metadata_.try_allocate(sizeof(Table) + count);
  if (block == nullptr) return false;
  auto* table = new (block) Table{nullptr, first, count};
  std::fill_n(table->kinds(), count, 0);
  if (old != nullptr) std::copy_n(old->kinds(), old->count, table->kinds() + (old->first - first));
  tables_.push_front(*table);
  current_.store(table, std::memory_order_release);  // Release: pairs with `view`.
  current_view_ = view();
  // A mutator that still reads the old table must not be told that a chunk is all old.
  for (std::size_t i = 0; old != nullptr && i < old->count; ++i) store_kind(old->kinds()[i], ChunkKind::kOutside);
  return true;
}

}  // namespace tally
