#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "gc/heap_state.h"
#include "gc/object.h"

namespace tally::snapshot {

// Numbers the objects from 0 in the order of their addresses. It lives while the world is stopped, straight after a
// full collection.
//
// To need next to no memory, it borrows the logged bits, which a collection leaves clear:
//  - A region's say where its objects start.
//  - Where those of region 0 would be, a chunk has the number of the first object in each stretch of its words. That
//    overwrites ObjectFinder's signposts, so the finder must not be used meanwhile.
//  - A humongous object's first word of them is its number.
class ObjectIndex {
 public:
  // Throws bad_alloc.
  explicit ObjectIndex(HeapState& heap);
  ObjectIndex(const ObjectIndex&) = delete;
  ObjectIndex& operator=(const ObjectIndex&) = delete;
  ~ObjectIndex();

  // The numbers are right only if this is under 2^32.
  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }

  // Whether a reference to it is one to an object.
  [[nodiscard]] bool covers(Address target) const noexcept {
    return chunk_kind(chunks_, target) != ChunkKind::kOutside;
  }

  [[nodiscard]] std::uint32_t number_of(Address object) const noexcept {
    if (chunk_kind(chunks_, object) == ChunkKind::kPages) return humongous_number(object);
    const std::size_t bit = chunk_bit(object);
    const std::uint64_t* starts = &chunk_logged_bits(object).word_of(bit / kStretchWords * kStretchWords);
    std::uint32_t number = first_numbers(object)[bit / kStretchWords];
    for (std::size_t left = bit % kStretchWords / Bits::kPerWord; left != 0; --left) number += std::popcount(*starts++);
    return number + std::popcount(*starts & (Bits::mask_of(bit) - 1));
  }

  // In order. It asks `goes_on` now and then.
  template <class Visit, class GoesOn>
  void for_each(Visit visit, GoesOn goes_on) const {
    for (auto area = areas_.begin(); area != areas_.end() && goes_on(); ++area) {
      if (chunk_kind(chunks_, *area) == ChunkKind::kPages) {
        visit(*area);
      } else {
        for_each_old_object(Region::of(*area), [&](Address object, Header) { visit(object); });
      }
    }
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for_each(visit, [] { return true; });
  }

 private:
  static constexpr std::size_t kStretchWords = 1024;
  static_assert(kChunkBytes / kWordBytes / kStretchWords * sizeof(std::uint32_t) <= kRegionWords / 8);

  static std::uint32_t* first_numbers(Address address) noexcept {
    return Address::of(&chunk_logged_bits(address).word_of(0)).as<std::uint32_t>();
  }
  static std::uint64_t& humongous_number(Address object) noexcept {
    return Humongous::of(object).logged_bits().word_of(0);
  }
  void number_region(const Region& region) noexcept;

  ObjectFinder& finder_;
  const tally_impl_chunk_map chunks_;
  std::vector<Address> areas_;  // The regions in use and the humongous objects, sorted.
  std::uint64_t count_ = 0;
};

}  // namespace tally::snapshot
