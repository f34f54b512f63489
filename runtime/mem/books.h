#pragma once

#include <tally/stats.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "base/sequence_lock.h"
#include "base/waiting.h"
#include "mem/count.h"
#include "mem/peak.h"
#include "mem/prefetch_list.h"
#include "mem/thread_counters.h"
#include "mem/watch.h"

namespace tally {

// How far into the limit a charge may reach.
enum class Draw : std::uint8_t {
  kOrdinary,  // Up to the reserve, unless the VM has opened it.
  kReserve,   // All of it: for the collector and for Tally's own tables.
};

// Keeps the counts of a space that the VM frees by hand, where they cost its fast paths least.
class CountSource {
 public:
  struct Reading {
    Count allocated, freed, moved;
    std::uint64_t peak_bytes = 0;
  };

  struct ThreadReading {
    std::uint64_t thread_id = 0;  // As from gettid.
    Count allocated, freed;
  };

  struct LabelReading {
    const char* name = nullptr;  // Good for the heap's life.
    Count allocated;
  };

  // From any thread, without waiting for any, also inside a charge. No count falls from one reading to the next, freed
  // <= allocated, and the footprint is within what the space has been charged. It may run again if a charge or refund
  // came between.
  [[nodiscard]] virtual Reading read(tally_space space) const noexcept = 0;

  // For a space that counts by thread or by label. The lists are appended to; making them may lock, and throw
  // bad_alloc.
  [[nodiscard]] virtual ThreadReading read_this_thread(tally_space /*space*/) const noexcept { return {}; }
  virtual void read_threads(tally_space /*space*/, std::vector<ThreadReading>& /*out*/) const {}
  virtual void read_labels(tally_space /*space*/, std::vector<LabelReading>& /*out*/) const {}

 protected:
  ~CountSource() = default;
};

// The per-space counters and the budget. Writers take a lock; readers take none, and retry if a writer came between.
class Books {
 public:
  explicit Books(std::uint64_t limit_bytes) noexcept;

  // The budget. Charge before memory is used, and refund after the frees in it are booked: so footprint <= committed.
  [[nodiscard]] bool try_charge(tally_space space, std::uint64_t bytes, Draw draw) noexcept;
  void refund(tally_space space, std::uint64_t bytes) noexcept;
  void transfer(tally_space from, tally_space to, std::uint64_t bytes) noexcept;
  // Refuses to go down to a limit that has no room for what is committed, and the reserve.
  [[nodiscard]] bool try_set_limit(std::uint64_t bytes) noexcept;
  void set_reserve_open(bool open) noexcept { reserve_open_.store(open, std::memory_order_relaxed); }

  [[nodiscard]] std::uint64_t limit() const noexcept { return limit_.get(); }
  [[nodiscard]] std::uint64_t reserve() const noexcept { return reserve_within(limit()); }
  [[nodiscard]] static std::uint64_t reserve_within(std::uint64_t limit_bytes) noexcept;
  [[nodiscard]] std::uint64_t committed() const noexcept { return committed_.get(); }
  [[nodiscard]] std::uint64_t committed(tally_space space) const noexcept { return accounts_[space].committed.get(); }
  [[nodiscard]] std::uint64_t available(Draw draw) const noexcept;

  // While the heap is being created. What `source` reads is added to the space's own counts.
  void set_source(tally_space space, const CountSource& source) noexcept { accounts_[space].source = &source; }
  [[nodiscard]] const CountSource* source(tally_space space) const noexcept { return accounts_[space].source; }

  // Memory that a source reads for every snapshot, which will prefetch it.
  void expect_reads(const void* start, std::size_t bytes) noexcept { snapshot_lines_.add(start, bytes); }

  // Every snapshot reads one more record from now on. Samples of the peaks thin out, so that their mean cost stays
  // flat.
  void expect_record() noexcept { source_records_.fetch_add(1, std::memory_order_relaxed); }

  // For a space whose blocks are rare enough to be booked under the lock.
  void record_allocation(tally_space space, std::uint64_t bytes) noexcept;
  void record_free(tally_space space, std::uint64_t bytes) noexcept;
  // The same with a charge or a refund of the block's size, in one step.
  [[nodiscard]] bool try_book(tally_space space, std::uint64_t bytes, Draw draw) noexcept;
  void unbook(tally_space space, std::uint64_t bytes) noexcept;

  // A reader may still be looking at counters that were removed, so they must last as long as the books.
  void add_thread(ThreadCounters& counters) noexcept;
  // Moves the thread's totals into the books, and leaves `counters` at zero. Its buffer must be closed.
  void remove_thread(ThreadCounters& counters) noexcept;

  // These three run with every mutator stopped.
  [[nodiscard]] CollectedCounts footprints() const noexcept;
  // Books as freed all that is not `kept`.
  void record_collection(const CollectedCounts& kept, bool full) noexcept;
  void record_moves(Count moved) noexcept;

  // The spaces, their sums and the limit.
  [[nodiscard]] tally_stats snapshot() const noexcept;

  FreeWatcher* watcher = nullptr;  // Set while the heap is being created.

 private:
  struct Account {
    SequencedCount allocated;  // Less what the listed threads hold.
    SequencedCount freed, moved, live;
    SequencedValue committed;
    mutable Peak peak;
    const CountSource* source = nullptr;
  };

  template <class Change>
  void write(Change change) noexcept;
  [[nodiscard]] bool try_charge_for(Count allocated, tally_space space, std::uint64_t bytes, Draw draw) noexcept;
  // These two are parts of a write.
  void put_refund(tally_space space, std::uint64_t bytes) noexcept;
  void put_free(tally_space space, std::uint64_t bytes) noexcept;
  [[nodiscard]] CollectedCounts allocated() const noexcept;
  [[nodiscard]] CountSource::Reading read_account(std::size_t space) const noexcept;
  void raise_peaks(const CollectedCounts& footprints) const noexcept;
  [[nodiscard]] bool is_sample_due(const CollectedCounts& footprints) const noexcept;
  void sample_peaks_if_due(tally_space changing) const noexcept;

  SequencedValue limit_;
  std::atomic<bool> reserve_open_ = false;  // Relaxed: a hint that any charge may see early or late.
  BriefMutex writer_;
  SequenceLock lock_;
  SequencedValue committed_;
  std::atomic<ThreadCounters*> threads_ = nullptr;
  SequencedValue thread_count_;
  std::array<Account, TALLY_SPACE_COUNT> accounts_;
  mutable Peak heap_peak_, non_heap_peak_, total_peak_;
  mutable Peak heap_ceiling_, non_heap_ceiling_, total_ceiling_;  // See is_sample_due.
  std::atomic<std::uint64_t> source_records_ = 0;                 // Relaxed: it only spaces out the samples.
  PrefetchList snapshot_lines_;
};

}  // namespace tally
