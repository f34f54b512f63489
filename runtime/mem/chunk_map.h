#pragma once

#include <tally/mutator.h>

#include <atomic>
#include <cstdint>

#include "base/address.h"
#include "base/linked_list.h"
#include "base/os.h"
#include "mem/metadata.h"

namespace tally {

// Address space is reserved in aligned chunks of this size.
inline constexpr std::size_t kChunkBytes = std::size_t{1} << TALLY_IMPL_CHUNK_SHIFT;

// In the order that lets a tracer skip all that it need not look at with one comparison.
enum class ChunkKind : std::uint8_t {
  kOutside,                             // Not this heap's.
  kRegions = TALLY_IMPL_CHUNK_ALL_OLD,  // Small objects, all old.
  kFlaggedRegions,                      // Some region here is young, or is being evacuated.
  kPages,                               // Humongous objects.
};

inline ChunkKind chunk_kind(const tally_impl_chunk_map& map, Address address) noexcept {
  return static_cast<ChunkKind>(tally_impl_chunk_kind(&map, address.bits));
}

// Reserves the heap's chunks, and says which addresses are in them. The table is a window on the address space that
// widens as needed, so a look-up is one comparison and one load. Changes need the spaces' lock, or a stopped world.
class ChunkMap {
 public:
  ChunkMap(Os& os, Metadata& metadata) noexcept : os_(os), metadata_(metadata) {}
  ChunkMap(const ChunkMap&) = delete;
  ChunkMap& operator=(const ChunkMap&) = delete;
  ~ChunkMap();

  // `bytes` is a multiple of kChunkBytes. Null on failure.
  [[nodiscard]] Address try_reserve(std::size_t bytes, ChunkKind kind) noexcept;
  // Only while the world is stopped.
  void unreserve(Address start, std::size_t bytes) noexcept;
  void set_kind(Address start, std::size_t bytes, ChunkKind kind) noexcept;

  // From any thread. A view stays safe to read for the heap's life, but is empty once it is outgrown.
  [[nodiscard]] tally_impl_chunk_map view() const noexcept {
    // Acquire: pairs with the release in `try_cover`, which publishes the table's contents.
    const Table* table = current_.load(std::memory_order_acquire);
    return table == nullptr ? tally_impl_chunk_map{} : tally_impl_chunk_map{table->kinds(), table->first, table->count};
  }

  // For a stopped world: always up to date.
  [[nodiscard]] const tally_impl_chunk_map& current_view() const noexcept { return current_view_; }
  // From any thread, whatever happens to the table meanwhile.
  [[nodiscard]] ChunkKind kind_of(Address address) const noexcept;

 private:
  struct Table {
    Table* next;
    std::uintptr_t first, count;
    [[nodiscard]] std::uint8_t* kinds() const { return (Address::of(this) + sizeof(Table)).as<std::uint8_t>(); }
  };

  [[nodiscard]] bool try_cover(Address start, std::size_t bytes) noexcept;

  Os& os_;
  Metadata& metadata_;
  std::atomic<const Table*> current_ = nullptr;
  tally_impl_chunk_map current_view_{};
  LinkedList<Table> tables_;  // Each is at least twice the size of the last, so the outgrown ones cost little.
};

}  // namespace tally
