#pragma once

#include <tally/collect.h>

#include <cstdint>

#include "gc/copy_space.h"
#include "gc/events.h"
#include "gc/heap_state.h"
#include "gc/helpers.h"
#include "gc/nursery_policy.h"
#include "gc/pacer.h"
#include "gc/shared_work.h"
#include "gc/tracer.h"
#include "gc/verified_heaps.h"

namespace tally {

// Runs collections, phase by phase, and keeps what one leaves for the next.
class Collector {
 public:
  explicit Collector(HeapState& heap) noexcept;

  // With the world stopped and every buffer retired. `began_ns` is when the wait for that began.
  void collect(tally_collect_kind kind, tally_cause cause, std::uint64_t began_ns) noexcept;

  // Under `exclude_collection`, before that type is used.
  [[nodiscard]] bool try_fit_type(tally_type type) noexcept { return tracer_.census.try_fit(type + 1); }

  void forget_helpers() noexcept { helpers_.forget(); }

  // These change only with the world stopped, so a running mutator may read them.
  [[nodiscard]] const Pacer& pacer() const noexcept { return pacer_; }
  [[nodiscard]] bool copies_nursery() const noexcept { return nursery_.copying(); }
  [[nodiscard]] std::uint64_t footprint_after() const noexcept { return footprint_after_; }
  [[nodiscard]] std::uint64_t live_bytes() const noexcept { return live_bytes_; }

 private:
  void trace_by_copying(Events& events, Outcome& outcome) noexcept;
  void trace_in_place(Events& events, Outcome& outcome) noexcept;
  void sweep(tally_gc_event& event, Outcome& outcome, Count before) noexcept;
  void book_survivors(tally_gc_event& event, Outcome& outcome, Count before) noexcept;
  void release(const tally_gc_event& event) noexcept;

  HeapState& heap_;
  Pacer pacer_;
  NurseryPolicy nursery_;
  std::uint64_t collections_ = 0;
  std::uint64_t footprint_after_ = 0;
  std::uint64_t live_bytes_ = 0;
  CollectedCounts kept_;  // The old generation.
  SharedWork work_;
  CopySpace copies_;
  Helpers helpers_;
  Tracer tracer_;
  VerifiedHeap listing_{heap_};
};

}  // namespace tally
