#pragma once

#include <tally/pool.h>

#include <atomic>
#include <cstdint>

#include "base/sequence_lock.h"
#include "mem/books.h"
#include "mem/count.h"

namespace tally {

// What one thread at a time has allocated, freed and moved in a pool: the inline paths' `recent` word, and the totals
// into which it is settled whenever it fills.
class LedgerCounts : public tally_impl_ledger {
 public:
  // `settled_footprint` is the pool's: the sum of what all its ledgers have settled.
  explicit LedgerCounts(std::atomic<std::int64_t>& settled_footprint) noexcept
      : tally_impl_ledger{}, settled_footprint_(settled_footprint) {}

  // From any thread. Its peak is the pool's, as far as this ledger has seen it.
  [[nodiscard]] CountSource::Reading read() const noexcept;
  // Tells the books which bytes `read` touches.
  void announce_reads(Books& books) const noexcept;

 protected:
  void count_allocation(std::size_t bytes) noexcept {
    if (!try_add_recent(bytes, 0)) settle(Count::one(bytes), {});
  }
  void count_free(std::size_t bytes) noexcept {
    if (!try_count_free(bytes)) settle({}, Count::one(bytes));
  }
  // False if `recent` is full.
  [[nodiscard]] bool try_count_free(std::size_t bytes) noexcept {
    tally_impl_ledger_note_peak(this, recent);
    return try_add_recent(bytes, TALLY_IMPL_RECENT_FREES_SHIFT);
  }
  void count_move(std::size_t bytes) noexcept { moved_.add(Count::one(bytes)); }

  // Whether it had freed more blocks than it had allocated when it last settled.
  [[nodiscard]] bool frees_for_others() const noexcept { return frees_for_others_; }

  // Empties `recent` into the totals, with one more allocation or free.
  void settle(Count allocated, Count freed) noexcept;

 private:
  // More could carry past a guard.
  static constexpr std::size_t kMostRecentBytes = 1U << 17;

  bool try_add_recent(std::size_t bytes, unsigned half) noexcept {
    const std::uint64_t next = recent + (tally_impl_recent_step(bytes) << half);
    if (bytes > kMostRecentBytes || (next & TALLY_IMPL_RECENT_GUARDS) != 0) return false;
    __atomic_store_n(&recent, next, __ATOMIC_RELEASE);  // Release: see pool.h.
    return true;
  }

  std::atomic<std::int64_t>& settled_footprint_;
  bool frees_for_others_ = false;
  SequenceLock lock_;
  SequencedCount allocated_, freed_;
  SequencedCount moved_;  // Written outside the lock: nothing has to agree with it.
  SequencedValue base_;   // The pool's footprint when `recent` was last emptied. Signed: others may have yet to settle.
  SequencedValue peak_;
};

}  // namespace tally
