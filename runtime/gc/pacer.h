#pragma once

#include <tally/collect.h>

#include <cstdint>

#include "base/address.h"
#include "gc/config.h"
#include "gc/outcome.h"
#include "gc/pretenuring.h"

namespace tally {

inline std::uint64_t young_bytes_of(const tally_trigger_info& now) {
  return now.footprint_bytes - now.footprint_after_bytes;
}

// Sizes the heap and the nursery, and from them decides when to collect: the adaptive trigger.
class Pacer {
 public:
  // Half of a typical L2 cache.
  static constexpr std::uint64_t kLeastNurseryBytes = 512 * kKiB;

  // A limit that the user gave is room to be used. The machine's own is not.
  Pacer(bool limit_is_given, std::uint64_t capacity_bytes, NurseryMode mode) noexcept;

  [[nodiscard]] tally_collect_kind decide(const tally_trigger_info& now) const noexcept;
  // The better kind, given that there is to be a collection.
  [[nodiscard]] tally_collect_kind kind_for(const tally_trigger_info& now) const noexcept;
  // `copying` is the mode of the young collections to come.
  void record(const Outcome& outcome, bool copying) noexcept;

  // A full collection should follow the last young one at once.
  [[nodiscard]] bool full_is_due() const noexcept { return full_is_due_; }
  // The footprint at which the heap is full.
  [[nodiscard]] std::uint64_t target_bytes() const noexcept { return target_; }
  [[nodiscard]] std::uint64_t nursery_bytes() const noexcept { return nursery_; }
  [[nodiscard]] const PretenuringPolicy& pretenuring() const noexcept { return pretenuring_; }

 private:
  [[nodiscard]] std::uint64_t target_for(std::uint64_t live_bytes) const noexcept;
  [[nodiscard]] bool checkup_is_due() const noexcept;
  void back_off_if_futile(const Outcome& outcome) noexcept;
  void resize_nursery(const Outcome& outcome, bool copying) noexcept;

  bool limit_is_given_;
  std::uint64_t checkup_factor_;
  std::uint64_t allocated_since_full_ = 0;
  std::uint64_t wanted_;  // The target, were there no limit.
  std::uint64_t target_;
  std::uint64_t nursery_ = kLeastNurseryBytes;
  std::uint64_t live_bytes_ = 0;
  double survival_ = 0;  // The share of the young bytes that a young collection is expected to keep.
  unsigned backoff_ = 0;
  unsigned fulls_before_young_ = 0;
  bool full_is_due_ = false;
  PretenuringPolicy pretenuring_;
};

}  // namespace tally
