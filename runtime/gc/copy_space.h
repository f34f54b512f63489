#pragma once

#include "base/linked_list.h"
#include "mem/hole_allocator.h"
#include "mem/spaces.h"

namespace tally {

// Where the collector puts the objects that it moves: in the holes of old regions, the tightest first.
// It keeps its place from one young collection to the next.
class CopySpace {
 public:
  explicit CopySpace(Spaces& spaces) noexcept : spaces_(spaces) {}

  // Null when there is no room: the object then stays where it is.
  [[nodiscard]] Address try_allocate(std::size_t bytes, Draw draw) noexcept {
    const Address copy = holes_.try_allocate(bytes);
    return copy ? copy : try_allocate_in_new_region(bytes, draw);
  }

  // Marks the copies, and files the regions that it has finished with. True if some copy found no room.
  bool finish() noexcept;
  // The same, and lets go of the other regions too.
  void finish_and_reset() noexcept;

 private:
  Address try_allocate_in_new_region(std::size_t bytes, Draw draw) noexcept;

  Spaces& spaces_;
  HoleAllocator holes_{HoleAllocator::Owner::kCollector};
  LinkedList<Region> taken_;
  std::size_t smallest_refused_ = SIZE_MAX;
};

}  // namespace tally
