#pragma once

#include <tally/object.h>

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "mem/count.h"
#include "mem/metadata.h"

namespace tally {

// The part of a type's count that lies outside the `object` space.
struct FixedCounts {
  Count humongous, non_movable;
};

// What one tracer has kept in one collection.
class Census {
 public:
  explicit Census(Metadata& metadata) noexcept : by_type_(&metadata), fixed_by_type_(&metadata), seen_(&metadata) {}

  // Makes room for the types below `end`, so that counting never allocates.
  [[nodiscard]] bool try_fit(std::size_t end) noexcept {
    return end <= by_type_.size() || try_grow([&] {
             seen_.resize(2 * end);
             fixed_by_type_.resize(2 * end);
             by_type_.resize(2 * end);
           });
  }

  [[gnu::always_inline]] void add(tally_type type, Count kept) noexcept {
    Count& count = by_type_[type];
    if (count.objects == 0) [[unlikely]]
      seen_[seen_count_++] = type;
    count += kept;
  }

  // For what was added, if it is not in the `object` space.
  void note_humongous(tally_type type, Count kept) noexcept {
    humongous += kept;
    fixed_by_type_[type].humongous += kept;
  }
  void note_non_movable(tally_type type, Count kept) noexcept {
    non_movable += kept;
    fixed_by_type_[type].non_movable += kept;
  }

  // Hands over the counts and zeroes them, in a time that depends only on the types that were seen.
  template <class Visit>
  void drain(Visit visit) noexcept {
    for (std::size_t i = 0; i < seen_count_; ++i) {
      const tally_type type = seen_[i];
      visit(type, std::exchange(by_type_[type], {}), std::exchange(fixed_by_type_[type], {}));
    }
    seen_count_ = 0;
  }

  // Of the objects that were added:
  Count non_movable;
  Count humongous;
  std::uint64_t promoted_bytes = 0;  // The young ones.

 private:
  std::pmr::vector<Count> by_type_;
  std::pmr::vector<FixedCounts> fixed_by_type_;
  std::pmr::vector<tally_type> seen_;
  std::size_t seen_count_ = 0;
};

}  // namespace tally
