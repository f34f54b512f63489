#pragma once

#include <array>
#include <utility>

#include "base/linked_list.h"
#include "gc/layout.h"
#include "mem/hole_allocator.h"
#include "mem/spaces.h"

namespace tally {

// Where the collector puts the objects that it moves: in the holes of old regions, and then in empty ones.
// It keeps its place from one young collection to the next.
class CopySpace {
 public:
  explicit CopySpace(Spaces& spaces) noexcept : spaces_(spaces) {}

  // Null when there is no room: the object then stays where it is.
  [[nodiscard]] Address try_allocate(std::size_t bytes, const Layout& layout, Draw draw) noexcept {
    const Contents contents = layout.is_bulk(Count::one(bytes)) ? Contents::kBulk : Contents::kLinks;
    if (contents == Contents::kBulk) bulk_bytes_ += bytes;
    const Address copy = holes(contents).try_allocate(bytes);
    return copy ? copy : try_allocate_in_new_region(bytes, contents, draw);
  }

  // Since the last `finish`.
  [[nodiscard]] bool refused_any() const noexcept { return smallest_refused_ != SIZE_MAX; }
  // As many bytes again as were just copied may not fit.
  [[nodiscard]] bool is_running_out(std::uint64_t copied_bytes) const noexcept;

  // Marks the copies, and files the regions that it has finished with.
  void finish() noexcept;
  // The same, and lets go of the other regions too.
  void finish_and_reset() noexcept;

 private:
  HoleAllocator& holes(Contents contents) noexcept { return holes_[std::to_underlying(contents)]; }
  Address try_allocate_in_new_region(std::size_t bytes, Contents contents, Draw draw) noexcept;

  Spaces& spaces_;
  std::array<HoleAllocator, 2> holes_{HoleAllocator(HoleAllocator::Owner::kCollector),
                                      HoleAllocator(HoleAllocator::Owner::kCollector)};
  LinkedList<Region> taken_;
  std::uint64_t bulk_bytes_ = 0;
  std::size_t smallest_refused_ = SIZE_MAX;
};

}  // namespace tally
