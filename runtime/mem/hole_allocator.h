#pragma once

#include <tally/alloc.h>

#include <array>
#include <cstdint>
#include <utility>

#include "base/address.h"
#include "base/asan.h"
#include "mem/region.h"

namespace tally {

// Bump allocation through the holes of a few regions, which it has to itself. An empty region is one long hole.
// There is a cursor for each range of sizes, so that a large object does not make the small ones skip holes that fit.
class HoleAllocator {
 public:
  enum class Owner : std::uint8_t {
    kMutator,    // Makes young objects, and leaves them walkable: see Region::young_end.
    kCollector,  // Makes old objects, and marks them.
  };

  struct Hole {
    Address top{}, end{};  // [top, end) is free.
    [[nodiscard]] std::size_t room() const { return end - top; }
    Address bump(std::size_t bytes) { return std::exchange(top, top + bytes); }
  };

  // The largest object of the first cursor. It bounds what that cursor wastes in a hole.
  static constexpr std::size_t kSmallBytes = TALLY_IMPL_ALWAYS_INLINE_SIZE;

  explicit HoleAllocator(Owner owner) noexcept : owner_(owner) {}

  // Null when it needs another region for this size.
  [[nodiscard]] Address try_allocate(std::size_t bytes) noexcept {
    if (bytes <= first_hole().room() && bytes <= largest_in_first_hole_) [[likely]]
      return first_hole().bump(bytes);
    return try_allocate_in_next_holes(bytes);
  }

  // The same, for a caller that expects the first hole to be too short.
  [[nodiscard, gnu::always_inline]] Address try_allocate_inline(std::size_t bytes) noexcept {
    Cursor& cursor = cursor_for(bytes);
    return bytes <= cursor.hole.room() || try_advance(cursor, bytes) ? cursor.hole.bump(bytes) : Address{};
  }

  // Follows a failed `try_allocate`, with a region that is sure to fit `bytes`.
  [[nodiscard]] Address allocate_in(Region& region, std::size_t bytes) noexcept;

  // The hole that objects of every size try first. A mutator lends it to the inline path.
  [[nodiscard]] Hole& first_hole() noexcept { return cursors_[0].hole; }

  [[nodiscard]] std::size_t largest_in_first_hole() const noexcept { return largest_in_first_hole_; }
  void keep_first_hole_for_small(bool keep) noexcept {
    largest_in_first_hole_ = keep ? kSmallBytes : TALLY_MAX_SMALL_SIZE;
  }

  // Makes all that was allocated so far walkable or marked.
  void seal() noexcept;
  // Seals, and lets go of the regions.
  void reset() noexcept;
  [[nodiscard]] bool holds(const Region& region) const noexcept;

 private:
  // The largest object of the second cursor.
  static constexpr std::size_t kMediumBytes = 1024;

  // The prefetches run this far ahead of a cursor, and come in batches of half as much, so that their loop is
  // predicted.
  static constexpr std::size_t kPrefetchBytes = 2 * kKiB;

  struct Cursor {
    Hole hole;
    Address unsealed{};  // Where the objects start that `seal` has not seen yet.
    Address prefetched{};
    Region* region = nullptr;
  };

  Address try_allocate_in_next_holes(std::size_t bytes) noexcept;  // `try_allocate_inline`, kept out of line.
  [[nodiscard]] Cursor& cursor_for(std::size_t bytes) noexcept;
  bool try_advance(Cursor& cursor, std::size_t bytes) noexcept;
  static void prefetch_holes(Cursor& cursor) noexcept;
  void seal(Cursor& cursor) const noexcept;

  std::array<Cursor, 3> cursors_;
  std::size_t largest_in_first_hole_ = TALLY_MAX_SMALL_SIZE;
  Owner owner_;
};

inline HoleAllocator::Cursor& HoleAllocator::cursor_for(std::size_t bytes) noexcept {
  Cursor& first = cursors_[0];
  if (bytes <= kSmallBytes) return first;
  // With no small holes to lose, the first cursor moves on for any size: only its hole is served inline.
  const bool may_move_on =
      first.region == nullptr || (first.region->live_bytes == 0 && first.hole.room() <= kRegionBytes / 32);
  if (may_move_on && bytes <= largest_in_first_hole_) return first;
  return cursors_[bytes <= kMediumBytes ? 1 : 2];
}

// On failure the cursor stays in its region, with an empty hole at the end of it.
[[gnu::always_inline]] inline bool HoleAllocator::try_advance(Cursor& cursor, std::size_t bytes) noexcept {
  if (cursor.region == nullptr) return false;
  seal(cursor);
  Region& region = *cursor.region;
  const Address start = region.start();
  const Bits marks = region.marks();
  const std::size_t wanted = std::max(bytes, kMinHoleBytes) / kWordBytes;

  Bits::Run run{0, (cursor.hole.end - start) / kWordBytes};
  if (region.live_bytes == 0 && run.end == 0) {
    run.end = kRegionWords;
  } else {
    while (run = marks.find_run(false, run.end, kRegionWords), run.size() < wanted && run.begin < kRegionWords) {
      if (owner_ == Owner::kMutator && run.size() * kWordBytes >= kMinHoleBytes) {
        end_row(start + run.begin * kWordBytes);
      }
    }
  }
  if (owner_ == Owner::kMutator) region.young_end = static_cast<std::uint32_t>(run.end);
  cursor.hole = {start + run.begin * kWordBytes, start + run.end * kWordBytes};
  cursor.unsealed = cursor.hole.top;
  if (owner_ == Owner::kCollector) asan::unpoison(cursor.hole.top, cursor.hole.room());
  if (cursor.prefetched < cursor.hole.top + kPrefetchBytes / 2 && region.live_bytes != 0) prefetch_holes(cursor);
  return run.size() != 0;
}

[[gnu::always_inline]] inline void HoleAllocator::seal(Cursor& cursor) const noexcept {
  if (owner_ == Owner::kMutator) {
    if (cursor.hole.room() != 0) end_row(cursor.hole.top);
  } else if (const Address begin = std::exchange(cursor.unsealed, cursor.hole.top); begin != cursor.hole.top) {
    chunk_marks(begin).set(chunk_bit(begin), chunk_bit(begin) + (cursor.hole.top - begin) / kWordBytes);
  }
}

}  // namespace tally
