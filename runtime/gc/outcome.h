#pragma once

#include <cstdint>

#include "base/address.h"

namespace tally {

// What the policies learn from a collection. It is all counted work and no time, so a run can be repeated or simulated.
struct Outcome {
  // A slot was remembered for each KiB allocated.
  [[nodiscard]] bool barrier_was_busy() const { return remembered_slots * kKiB >= young_bytes; }

  bool full = false;
  bool requested = false;  // By the VM, or because it is idle.
  bool copying = false;
  bool copies_running_out = false;
  std::uint64_t young_bytes = 0;         // Allocated since the last collection.
  std::uint64_t promoted_bytes = 0;      // The part of that which was kept.
  double bulk_share = 0;                 // Of all that was traced in regions.
  std::uint64_t promoted_run_bytes = 0;  // The mean length of a row of adjacent survivors. Zero if not measured.
  std::uint64_t root_slots = 0;
  std::uint64_t remembered_slots = 0;
  std::uint64_t footprint_bytes = 0;  // Afterwards.
  std::uint64_t capacity_bytes = 0;   // What the collected spaces may grow to under the limit.
  unsigned mutators = 1;              // That allocated.
};

}  // namespace tally
