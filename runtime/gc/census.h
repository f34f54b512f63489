#pragma once

#include <tally/object.h>

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "mem/count.h"
#include "mem/metadata.h"

namespace tally {

// What one tracer has kept in one collection.
class Census {
 public:
  explicit Census(Metadata& metadata) noexcept : by_type_(&metadata), seen_(&metadata) {}

  // Makes room for the types below `end`, so that counting never allocates.
  [[nodiscard]] bool try_fit(std::size_t end) noexcept {
    return end <= by_type_.size() || try_grow([&] {
             seen_.resize(2 * end);
             by_type_.resize(2 * end);
           });
  }

  [[gnu::always_inline]] void add(tally_type type, Count kept) noexcept {
    Count& count = by_type_[type];
    if (count.objects == 0) [[unlikely]]
      seen_[seen_count_++] = type;
    count += kept;
  }

  // Hands over the counts and zeroes them, in a time that depends only on the types that were seen.
  template <class Visit>
  void drain(Visit visit) noexcept {
    for (std::size_t i = 0; i < seen_count_; ++i) visit(seen_[i], std::exchange(by_type_[seen_[i]], {}));
    seen_count_ = 0;
  }

  // Of the objects that were added:
  Count non_movable;
  Count humongous;
  std::uint64_t promoted_bytes = 0;  // The young ones.

 private:
  std::pmr::vector<Count> by_type_;
  std::pmr::vector<tally_type> seen_;
  std::size_t seen_count_ = 0;
};

}  // namespace tally
