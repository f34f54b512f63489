#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/linked_list.h"
#include "mem/region.h"

namespace tally {

// A space's partly filled regions, filed by the power of two of the hole that each is sure to have.
class HoledRegions {
 public:
  // A region with too little room to be worth a search is left unfiled until the next full collection.
  void file(Region& region) noexcept {
    if (region.sure_fit < kMinHoleBytes || region.free_bytes() < kLeastFreeBytes) return;
    lists_[std::bit_width(region.sure_fit) - 1].push_front(region);
    free_bytes_ += region.free_bytes();
    if (!region.received_copies) untried_bytes_ += region.free_bytes();
  }

  // Each gives a region with a hole of `bytes`, or null.
  [[nodiscard]] Region* take_tightest(std::size_t bytes) noexcept {
    for (std::size_t list = first_list_for(bytes); list < lists_.size(); ++list) {
      if (Region* region = take_from(list, bytes)) return region;
    }
    return nullptr;
  }
  [[nodiscard]] Region* take_roomiest(std::size_t bytes) noexcept {
    for (std::size_t list = lists_.size(); list-- > first_list_for(bytes);) {
      if (Region* region = take_from(list, bytes)) return region;
    }
    return nullptr;
  }

  // Rounded down to a power of two. Zero if there is no region.
  [[nodiscard]] std::size_t longest_fit() const noexcept {
    for (std::size_t list = lists_.size(); list-- > 0;) {
      if (!lists_[list].empty()) return std::size_t{1} << list;
    }
    return 0;
  }
  [[nodiscard]] std::uint64_t free_bytes() const noexcept { return free_bytes_; }
  // Less the holes that copies have already passed over.
  [[nodiscard]] std::uint64_t untried_bytes() const noexcept { return untried_bytes_; }

 private:
  static constexpr std::size_t kLeastFreeBytes = kRegionBytes / 128;
  // Only in the first list that a size may use can a region fall short. Searching it all would be quadratic.
  static constexpr std::size_t kSearchWindow = 8;

  static std::size_t first_list_for(std::size_t bytes) { return std::bit_width(bytes) - 1; }

  Region* take_from(std::size_t list, std::size_t bytes) noexcept {
    Region* region =
        lists_[list].pop_first(kSearchWindow, [&](const Region& filed) { return filed.sure_fit >= bytes; });
    if (region == nullptr) return nullptr;
    free_bytes_ -= region->free_bytes();
    if (!region->received_copies) untried_bytes_ -= region->free_bytes();
    return region;
  }

  std::array<LinkedList<Region>, std::bit_width(kRegionBytes)> lists_;
  std::uint64_t free_bytes_ = 0;
  std::uint64_t untried_bytes_ = 0;
};

}  // namespace tally
