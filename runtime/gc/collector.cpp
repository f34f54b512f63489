#include "gc/collector.h"

#include <algorithm>

#include "gc/compaction.h"
#include "gc/marker.h"
#include "gc/scavenger.h"
#include "gc/sweeper.h"
#include "gc/verifier.h"

namespace tally {

Collector::Collector(HeapState& heap) noexcept
    : heap_(heap),
      pacer_(heap.config.limit_bytes != 0, heap.spaces.capacity_bytes(), heap.config.nursery),
      nursery_(heap.config.nursery),
      copies_(heap.spaces),
      helpers_(heap, work_),
      tracer_(heap, work_) {
  heap.spaces.set_soft_limit(pacer_.target_bytes());
  heap.remembered.resize_for(pacer_.target_bytes(), 0);
  if (helpers_.are_wanted()) heap.spaces.regions().allow_prefaulting();
  if (heap.config.stress_interval != 0) heap.spaces.poison_vacated_memory();
}

void Collector::collect(tally_collect_kind kind, tally_cause cause, std::uint64_t began_ns) noexcept {
  if (kind == TALLY_COLLECT_YOUNG && heap_.remembered.overflowed()) kind = TALLY_COLLECT_FULL;
  const bool full = kind != TALLY_COLLECT_YOUNG;
  const Count before = sum(heap_.books.footprints());
  Outcome outcome{.full = full,
                  .requested = cause == TALLY_CAUSE_EXPLICIT || cause == TALLY_CAUSE_IDLE,
                  .copying = !full && nursery_.copying(),
                  .young_bytes = before.bytes - footprint_after_,
                  .remembered_slots = heap_.remembered.size(),
                  .mutators = heap_.world.allocating_mutators()};

  tally_gc_event start{};
  start.kind = kind;
  start.cause = cause;
  start.copying = outcome.copying;
  start.threads = 1;
  start.number = ++collections_;
  start.start_ns = began_ns;
  start.footprint_before_bytes = start.footprint_after_bytes = before.bytes;
  Events events(heap_, start);
  const auto verify = [&](VerifyWhen when) {
    if (heap_.config.verify) events.phase(TALLY_PHASE_VERIFY, [&] { verify_heap(heap_, when); });
  };

  events.phase(TALLY_PHASE_STOP, [] {});
  verify(VerifyWhen::kBefore);
  if (outcome.copying) trace_by_copying(events, outcome);
  if (!outcome.copying) trace_in_place(events, outcome);
  events.phase(TALLY_PHASE_SWEEP, [&] { sweep(events.event, outcome, before); });
  if (full) {
    if (heap_.held.is_complete()) compact(heap_, copies_, helpers_, events, sum(kept_), pacer_.target_bytes());
    events.phase(TALLY_PHASE_RELEASE, [&] { release(events.event); });
  }
  verify(full ? VerifyWhen::kAfterFull : VerifyWhen::kAfterYoung);
  events.end();
}

// It gives up, and says so in the outcome, if there is no memory to list the objects that must not move.
void Collector::trace_by_copying(Events& events, Outcome& outcome) noexcept {
  Scavenger scavenger(heap_, work_, tracer_, copies_);
  events.phase(TALLY_PHASE_ROOTS, [&] {
    events.event.copying = outcome.copying = scavenger.try_hold();
    work_.begin();
    if (outcome.copying) outcome.root_slots = scavenger.scan_roots();
  });
  if (!outcome.copying) return;
  events.phase(TALLY_PHASE_TRACE, [&] {
    scavenger.trace();
    outcome.copies_running_out = copies_.is_running_out(scavenger.moved().bytes);
    if (nursery_.wants_sample() && scavenger.moved().objects != 0 && !copies_.refused_any()) {
      outcome.promoted_run_bytes = sample_copied_run_bytes(heap_.spaces);
    }
    copies_.finish();
    events.book_moves(scavenger.moved());
  });
}

void Collector::trace_in_place(Events& events, Outcome& outcome) noexcept {
  Marker marker(heap_, work_, tracer_, helpers_, !outcome.full);
  events.phase(TALLY_PHASE_ROOTS, [&] {
    copies_.finish_and_reset();
    work_.begin();
    outcome.root_slots = marker.scan_roots();
  });
  events.phase(TALLY_PHASE_TRACE, [&] { events.event.threads = marker.trace(); });
}

void Collector::sweep(tally_gc_event& event, Outcome& outcome, Count before) noexcept {
  const std::uint64_t humongous_before = kept_[TALLY_SPACE_HUMONGOUS].bytes;
  book_survivors(event, outcome, before);
  heap_.handles.forget_writes();
  heap_.weak.sweep(Survivors(heap_.spaces.chunk_map(), !outcome.full));
  heap_.pins.note_collection();
  heap_.stacks.note_collection();
  heap_.external.note_collection(outcome.full);
  if (outcome.full) {
    sweep_full(heap_.spaces);
  } else if (const std::uint64_t runs = sweep_young(heap_.spaces); !outcome.copying && runs != 0) {
    outcome.promoted_run_bytes =
        (event.promoted_bytes - (kept_[TALLY_SPACE_HUMONGOUS].bytes - humongous_before)) / runs;
  }
  constexpr std::uint64_t kScannedWordsPerSlot = 4;  // That cost about the same.
  outcome.root_slots += heap_.held.scanned_words() / kScannedWordsPerSlot;
  outcome.promoted_bytes = event.promoted_bytes;
  outcome.footprint_bytes = footprint_after_;
  outcome.capacity_bytes = heap_.spaces.capacity_bytes();
  nursery_.record(outcome);
  pacer_.record(outcome, nursery_.copying());
}

// The tracers counted what they kept. What was freed is the rest.
void Collector::book_survivors(tally_gc_event& event, Outcome& outcome, Count before) noexcept {
  const bool full = outcome.full;
  CollectedCounts traced;
  const auto for_each_census = [&](auto visit) {
    const auto visit_tracer = [&](Tracer& tracer) {
      traced[TALLY_SPACE_HUMONGOUS] += std::exchange(tracer.census.humongous, {});
      traced[TALLY_SPACE_NON_MOVABLE] += std::exchange(tracer.census.non_movable, {});
      event.promoted_bytes += std::exchange(tracer.census.promoted_bytes, 0);
      visit(tracer.census);
    };
    visit_tracer(tracer_);
    helpers_.for_each_tracer(visit_tracer);
  };
  const auto [all, bulk_bytes] = heap_.types.record_kept(for_each_census, full);
  traced[TALLY_SPACE_OBJECT] = all - sum(traced);
  outcome.bulk_share = static_cast<double>(bulk_bytes) / static_cast<double>(traced[TALLY_SPACE_OBJECT].bytes + 1);

  if (full) kept_ = {};
  for (std::size_t space = 0; space < kCollectedSpaces; ++space) kept_[space] += traced[space];
  heap_.books.record_collection(kept_, full);

  const Count after = sum(kept_);
  footprint_after_ = event.footprint_after_bytes = after.bytes;
  if (full) live_bytes_ = after.bytes;
  event.freed_bytes = (before - after).bytes;
  event.freed_objects = (before - after).objects;
}

void Collector::release(const tally_gc_event& event) noexcept {
  Spaces& spaces = heap_.spaces;
  const std::uint64_t target = pacer_.target_bytes();
  const bool everything = event.kind == TALLY_COLLECT_COMPACT;
  heap_.remembered.resize_for(target, everything ? 0 : target / 64);
  spaces.set_soft_limit(target);

  // An evacuation may have drawn on the reserve, and the VM may have opened it. It is held back once it can be.
  const std::uint64_t reserve = heap_.books.reserve();
  const std::uint64_t available = heap_.books.available(Draw::kReserve);
  if (available + spaces.cached_bytes() + spaces.object_hole_bytes() / 4 >= 2 * reserve + kRegionBytes) {
    heap_.books.set_reserve_open(false);
  }
  std::uint64_t keep = saturating_sub(spaces.committed_bytes(), saturating_sub(reserve, available));
  // Poison has to stay in place to be found.
  if (event.cause != TALLY_CAUSE_STRESS) keep = std::min(keep, everything ? 0 : target + target / 8);
  spaces.shrink_to(keep);
  if (!everything) spaces.regions().gain_huge_pages();
}

}  // namespace tally
