#pragma once

#include <cstdint>

#include "gc/config.h"
#include "gc/outcome.h"

namespace tally {

// Decides when to do without young collections until the next full one. While nearly all that is allocated survives and
// hangs from old objects, as in a cache or a table, a nursery frees nothing, and its copying and its barrier are waste.
class PretenuringPolicy {
 public:
  explicit PretenuringPolicy(NurseryMode mode) noexcept : mode_(mode), active_(mode == NurseryMode::kNone) {}

  [[nodiscard]] bool active() const noexcept { return active_; }
  // Small objects should get regions of their own.
  [[nodiscard]] bool packs_small_objects() const noexcept { return active_ && packs_; }

  // `room_bytes` may be allocated before a full collection must come.
  void record(const Outcome& outcome, std::uint64_t live_bytes, std::uint64_t room_bytes) noexcept;

 private:
  // Sums over the collections in a row that kept nearly everything.
  struct Evidence {
    std::uint64_t promoted_bytes = 0;
    double bulk_bytes = 0;
  };

  void judge(const Outcome& full) noexcept;

  NurseryMode mode_;
  bool active_;
  bool packs_ = false;
  bool was_right_ = false;  // The last full collection ended a stretch that paid.
  unsigned doubts_ = 0;     // Each doubles the evidence that is asked for.
  std::uint64_t room_at_start_ = 0;
  Evidence evidence_;
};

}  // namespace tally
