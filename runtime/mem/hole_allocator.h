#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/address.h"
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

  explicit HoleAllocator(Owner owner) noexcept : owner_(owner) {}

  // Null when it needs another region for this size.
  [[nodiscard]] Address try_allocate(std::size_t bytes) noexcept {
    if (bytes <= first_hole().room()) [[likely]]
      return first_hole().bump(bytes);
    return try_allocate_in_next_holes(bytes);
  }

  // Follows a failed `try_allocate`, with a region that is sure to fit `bytes`.
  [[nodiscard]] Address allocate_in(Region& region, std::size_t bytes) noexcept;

  // The hole that objects of every size try first. A mutator lends it to the inline path.
  [[nodiscard]] Hole& first_hole() noexcept { return cursors_[0].hole; }

  // Makes all that was allocated so far walkable or marked.
  void seal() noexcept;
  // Seals, and lets go of the regions.
  void reset() noexcept;
  [[nodiscard]] bool holds(const Region& region) const noexcept;

 private:
  struct Cursor {
    Hole hole;
    Address unsealed{};  // Where the objects start that `seal` has not seen yet.
    Address prefetched{};
    Region* region = nullptr;
  };

  Address try_allocate_in_next_holes(std::size_t bytes) noexcept;
  [[nodiscard]] Cursor& cursor_for(std::size_t bytes) noexcept;
  bool try_advance(Cursor& cursor, std::size_t bytes) noexcept;
  static void prefetch_holes(Cursor& cursor) noexcept;
  void seal(Cursor& cursor) const noexcept;

  std::array<Cursor, 3> cursors_;
  Owner owner_;
};

}  // namespace tally
