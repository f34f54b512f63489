#pragma once

#include <cstdint>
#include <vector>

#include "base/bits.h"

namespace tally::trace {

// Chooses slots. It goes round the table, so that blocks born one after another get slots that are close: both their
// allocations and their frees then have small differences. At most a quarter of the table is spare.
class SlotPicker {
 public:
  // Throws bad_alloc.
  [[nodiscard]] std::uint32_t take() {
    std::size_t slot = free().find(true, next_, count_);
    if (slot == count_ && free_count_ > count_ / 4) slot = free().find(true, 0, count_);
    if (slot < count_) {
      free().word_of(slot) &= ~Bits::mask_of(slot);
      --free_count_;
    } else {
      if (count_ % Bits::kPerWord == 0) words_.push_back(0);
      ++count_;
    }
    next_ = slot + 1;
    return slot;
  }

  void give_back(std::uint32_t slot) {
    free().word_of(slot) |= Bits::mask_of(slot);
    ++free_count_;
  }

 private:
  [[nodiscard]] Bits free() { return Bits(words_.data()); }

  std::vector<std::uint64_t> words_;
  std::size_t count_ = 0, free_count_ = 0, next_ = 0;
};

}  // namespace tally::trace
