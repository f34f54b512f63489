#pragma once

#include <tally/collect.h>
#include <tally/stats.h>

#include <array>
#include <cstdint>

#include "base/sequence_lock.h"
#include "stats/pause_histogram.h"

namespace tally {

// Counts and times collections. Readers may be on any thread; each result is as of one moment.
class CollectionStats {
 public:
  // For every event, by one collecting thread at a time. Never allocates or waits.
  void record(const tally_gc_event& event) noexcept;

  [[nodiscard]] tally_gc_stats summary() const noexcept;
  // The three totals that a snapshot holds. Far quicker than `summary`.
  void put_totals(tally_stats& stats) const noexcept;
  // A cause or phase that is out of range reads as zeros.
  [[nodiscard]] tally_timing by_cause(tally_cause cause) const noexcept;
  [[nodiscard]] tally_timing by_phase(tally_phase phase) const noexcept;

 private:
  class Timing {
   public:
    void add(std::uint64_t nanoseconds) noexcept;
    [[nodiscard]] tally_timing get() const noexcept { return {count_.get(), total_ns_.get(), max_ns_.get()}; }

   private:
    SequencedValue count_, total_ns_, max_ns_;
  };

  void add_collection(const tally_gc_event& end) noexcept;
  [[nodiscard]] tally_gc_stats summarize() const noexcept;

  SequenceLock collections_lock_;
  Timing pauses_;
  SequencedValue young_, copying_, promoted_bytes_;
  std::array<Timing, TALLY_CAUSE_COUNT> causes_;
  PauseHistogram histogram_;

  // Phases end several times as often, and would keep restarting a reader of the histogram.
  SequenceLock phases_lock_;
  std::array<Timing, TALLY_PHASE_COUNT> phases_;
};

}  // namespace tally
