#pragma once

#include <tally/stats.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/address.h"
#include "base/bits.h"
#include "mem/chunk_map.h"

namespace tally {

// A chunk of regions describes itself, so that a bitmap or a descriptor is found from an address by masking:
//
//   | marks, 64 KiB | logged bits, 64 KiB | region 1, 128 KiB | ... | region 31 |
//
// Both bitmaps have a bit for each word of the chunk. They fill the place of region 0, and the descriptors lie where
// the marks of region 0 would.
//
// The marks cover every word of every old object. So they are at once the mark bits, the map of holes and the count of
// live bytes, and each run of them starts with an object.
inline constexpr std::size_t kRegionBytes = 128 * kKiB;
inline constexpr std::size_t kRegionWords = kRegionBytes / kWordBytes;
inline constexpr std::size_t kRegionsPerChunk = kChunkBytes / kRegionBytes;
inline constexpr std::size_t kChunkBitmapBytes = kChunkBytes / kWordBytes / 8;
inline constexpr std::size_t kChunkHeaderBytes = 2 * kChunkBitmapBytes;
static_assert(kChunkHeaderBytes == kRegionBytes);
static_assert(kRegionWords < 1U << 16, "the object count of a buffer cannot carry into its cursor");

// Shorter holes are never used.
inline constexpr std::size_t kMinHoleBytes = 16;

inline Bits chunk_marks(Address address) { return Bits(address.align_down(kChunkBytes).as<std::uint64_t>()); }
inline Bits chunk_logged_bits(Address address) {
  return Bits((address.align_down(kChunkBytes) + kChunkBitmapBytes).as<std::uint64_t>());
}
inline std::size_t chunk_bit(Address address) { return address.offset_in(kChunkBytes) / kWordBytes; }

// What the collector copies into a region. Keeping bulk data apart packs the objects that the mutator and the marker
// follow links through into a fraction of the cache lines and pages.
enum class Contents : std::uint8_t { kLinks, kBulk };

struct alignas(kCacheLineBytes) Region {
  enum class State : std::uint8_t { kUncommitted, kCached, kInUse };

  Region* next = nullptr;           // On one list of its pool or its space, or on none.
  Region* next_pending = nullptr;   // On the tracers' shared list.
  const void* last_user = nullptr;  // The mutator that has it in its cache, perhaps.

  // As of the last `measure`.
  std::uint32_t live_bytes = 0;
  std::uint32_t live_runs = 0;
  std::uint32_t sure_fit = kRegionBytes;  // Some hole is at least this long.

  // Young objects lie in the holes that start below this word. Each such hole is a row of them, which ends with the
  // hole or at a zero word.
  std::uint32_t young_end = 0;

  tally_space space = TALLY_SPACE_OBJECT;
  State state = State::kUncommitted;
  Contents contents = Contents::kLinks;
  std::atomic<bool> pending = false;   // On the tracers' shared list.
  std::atomic<bool> anchored = false;  // The last full collection found a reason not to slide it: see gc/slider.h.
  bool evacuating = false;
  bool received_copies = false;   // Since the last full collection began.
  bool has_held_objects = false;  // Known only to an evacuation.

  std::uint32_t salt = 0;             // For identity hashes. It changes whenever the region is put to use.
  std::uint64_t signposts_epoch = 0;  // See gc/object_finder.h.

  static Region& of(Address address) {
    return address.align_down(kChunkBytes).as<Region>()[address.offset_in(kChunkBytes) / kRegionBytes];
  }

  [[nodiscard]] Address start() const {
    const Address self = Address::of(this);
    return self.align_down(kChunkBytes) + self.offset_in(kChunkBytes) / sizeof(Region) * kRegionBytes;
  }
  [[nodiscard]] Address word_address(std::size_t word) const { return start() + word * kWordBytes; }
  [[nodiscard]] std::size_t word_index(Address address) const { return (address - start()) / kWordBytes; }
  [[nodiscard]] std::size_t free_bytes() const { return kRegionBytes - live_bytes; }

  // Indexed by the word within this region.
  [[nodiscard]] Bits marks() const { return Bits(&chunk_marks(start()).word_of(chunk_bit(start()))); }
  [[nodiscard]] Bits logged_bits() const { return Bits(&chunk_logged_bits(start()).word_of(chunk_bit(start()))); }

  void clear_marks() const noexcept;
  // Makes it one row of old objects from its start, and one hole.
  void mark_first(std::size_t bytes) noexcept;
  // Brings `live_bytes`, `live_runs` and `sure_fit` up to date with the marks.
  void measure() noexcept;
};

// Keeps the region that `address` is in, if any, from sliding. Relaxed: it is read once the tracers have been joined.
inline void anchor_region(const tally_impl_chunk_map& chunks, Address address) {
  if (chunk_kind(chunks, address) < ChunkKind::kRegions || chunk_kind(chunks, address) == ChunkKind::kPages) return;
  std::atomic<bool>& anchored = Region::of(address).anchored;
  if (!anchored.load(std::memory_order_relaxed)) anchored.store(true, std::memory_order_relaxed);
}

// The word at which a row of young objects may end. ASan has it poisoned if the row does.
[[gnu::no_sanitize_address]] inline std::uint64_t peek_row(Address at) { return *at.as<tally_word>(); }
[[gnu::no_sanitize_address]] inline void end_row(Address at) { *at.as<tally_word>() = 0; }
inline bool row_ends_at(Address at) { return peek_row(at) == 0; }

struct RegionChunk {
  alignas(kCacheLineBytes) RegionChunk* next = nullptr;
  std::size_t huge_bytes = 0;  // From its start, on huge pages.
  std::array<Region, kRegionsPerChunk - 1> regions;

  static RegionChunk& of(const Region& region) {
    return *Address::of(&region).align_down(kChunkBytes).as<RegionChunk>();
  }
  [[nodiscard]] Address start() const { return Address::of(this); }
};
static_assert(sizeof(RegionChunk) == kRegionsPerChunk * sizeof(Region) && sizeof(RegionChunk) <= kRegionWords / 8);

}  // namespace tally
