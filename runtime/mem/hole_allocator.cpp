#include "mem/hole_allocator.h"

#include <algorithm>

#include "base/check.h"

namespace tally {

Address HoleAllocator::try_allocate_in_next_holes(std::size_t bytes) noexcept { return try_allocate_inline(bytes); }

Address HoleAllocator::allocate_in(Region& region, std::size_t bytes) noexcept {
  Cursor& cursor = cursor_for(bytes);
  seal(cursor);
  cursor = {{region.start(), region.start()}, region.start(), region.start(), &region};
  check(try_advance(cursor, bytes), "a region has the hole that it was filed under");
  return cursor.hole.bump(bytes);
}

// The hardware follows a long hole by itself, but not the jumps between short ones.
[[gnu::noinline]] void HoleAllocator::prefetch_holes(Cursor& cursor) noexcept {
  const Address start = cursor.region->start();
  const auto* line_marks = Address::of(&cursor.region->marks().word_of(0)).as<const std::uint8_t>();
  const Address end = std::min(cursor.hole.top + kPrefetchBytes, start + kRegionBytes);
  Address line = std::max(cursor.prefetched, cursor.hole.top.align_down(kCacheLineBytes));
  for (; line < end; line = line + kCacheLineBytes) {
    const bool has_room = line_marks[(line - start) / kCacheLineBytes] != UINT8_MAX;
    __builtin_prefetch((has_room ? line : cursor.hole.top).as(), 1);  // A select, where a branch would be a guess.
  }
  cursor.prefetched = line;
}

void HoleAllocator::seal() noexcept {
  for (Cursor& cursor : cursors_) seal(cursor);
}

void HoleAllocator::reset() noexcept {
  seal();
  cursors_ = {};
}

bool HoleAllocator::holds(const Region& region) const noexcept {
  return std::ranges::any_of(cursors_, [&](const Cursor& cursor) { return cursor.region == &region; });
}

}  // namespace tally
