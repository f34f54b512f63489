#pragma once

#include <tally/collect.h>

#include <atomic>
#include <cstdint>
#include <functional>

#include "base/sequence_lock.h"
#include "gc/collector.h"
#include "gc/heap_state.h"

namespace tally {

// Allocation's slow path: finds the mutator more room, and collects when the trigger or the limit says so.
class Allocator {
 public:
  struct Request {
    tally_type type;
    std::size_t bytes;  // A multiple of 8, and no more than the limit.
    bool zeroed;
    bool non_movable;

    [[nodiscard]] tally_space space() const {
      if (bytes > TALLY_MAX_SMALL_SIZE) return TALLY_SPACE_HUMONGOUS;
      return non_movable ? TALLY_SPACE_NON_MOVABLE : TALLY_SPACE_OBJECT;
    }
  };

  Allocator(HeapState& heap, Collector& collector) noexcept : heap_(heap), collector_(collector) {
    follow_pretenuring_policy();
  }

  // Null when even a compacting collection leaves no room.
  [[nodiscard]] Address try_allocate(MutatorState& self, const Request& request) noexcept;
  // `then` runs before the other mutators resume.
  void collect(MutatorState& self, tally_collect_kind kind, tally_cause cause,
               const std::function<void()>& then = {}) noexcept;
  // A compacting collection by a thread that is no mutator, if every mutator has left and `is_allowed` then agrees.
  [[nodiscard]] bool try_collect_unattended(const std::function<bool()>& is_allowed) noexcept;
  [[nodiscard]] bool obeys_pacer() const noexcept;

  // Makes this mutator's next allocation ask the trigger, however much room its buffer has.
  void note_external_growth(MutatorState& self) noexcept;

  // Under `exclude_collection`.
  void set_trigger(Callback<tally_trigger_fn> trigger) noexcept;

 private:
  [[nodiscard]] Address try_allocate_with_new_memory(MutatorState& self, const Request& request) noexcept;
  [[nodiscard]] Address try_take_memory(MutatorState& self, const Request& request) noexcept;
  [[nodiscard]] Address collect_until_it_fits(MutatorState& self, const Request& request, tally_collect_kind kind,
                                              tally_cause cause, std::uint64_t began_ns) noexcept;
  void collect_if_external_is_due(MutatorState& self) noexcept;
  void resume_world() noexcept;
  void follow_pretenuring_policy() noexcept;
  [[nodiscard]] RegionWish wish_for(const Request& request) const noexcept;
  void run_collection(tally_collect_kind kind, tally_cause cause, std::uint64_t began_ns) noexcept;
  [[nodiscard]] tally_trigger_info report_footprint(MutatorState& self, std::size_t request_bytes) noexcept;
  [[nodiscard]] Callback<tally_trigger_fn> own_trigger() const noexcept;
  [[nodiscard]] tally_collect_kind ask_trigger(const tally_trigger_info& now) const noexcept;
  // Gives how many more allocations may follow this one before the next is due.
  std::uint64_t force_collection_if_due(MutatorState& self) noexcept;

  HeapState& heap_;
  Collector& collector_;
  const bool forces_collections_ =
      heap_.config.stress_interval != 0 || heap_.config.trigger.kind == TriggerKind::kEvery;
  // These two change only with the world stopped.
  bool pretenures_ = false;  // The barrier is off, and the next collection is full.
  bool packs_small_objects_ = false;
  SequenceLock trigger_lock_;
  std::atomic<tally_trigger_fn> trigger_ = nullptr;
  std::atomic<void*> trigger_data_ = nullptr;
  // What the mutators have reported since the last collection. Relaxed: it only times the next one.
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> young_bytes_ = 0;
  std::atomic<bool> external_grew_ = false;  // Relaxed, likewise.
};

}  // namespace tally
