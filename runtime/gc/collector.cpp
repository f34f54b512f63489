#include "gc/collector.h"

#include <algorithm>

#include "gc/marker.h"
#include "gc/scavenger.h"
#include "gc/sweeper.h"
#include "gc/verifier.h"

namespace tally {
namespace {

std::int64_t regions_in(std::uint64_t bytes) { return static_cast<std::int64_t>(bytes / kRegionBytes); }

std::uint64_t most_evacuated_bytes(std::uint64_t live_bytes) {
  return std::max<std::uint64_t>(live_bytes / 4, 16 * kMiB);
}

// An evacuation that is not forced on the heap should hardly raise its peak.
std::uint64_t most_bytes_for_copies(std::uint64_t live_bytes) {
  return std::max<std::uint64_t>(live_bytes / 16, 2 * kMiB);
}

}  // namespace

Collector::Collector(HeapState& heap) noexcept
    : heap_(heap),
      pacer_(heap.config.limit_bytes != 0, heap.spaces.capacity_bytes(), heap.config.nursery),
      nursery_(heap.config.nursery),
      copies_(heap.spaces),
      helpers_(heap, work_),
      tracer_(heap, work_) {
  heap.spaces.set_soft_limit(pacer_.target_bytes());
  heap.remembered.resize_for(pacer_.target_bytes(), 0);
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

  // Pretenured objects fill each hole once, so nothing is gained by merging those.
  if (!pacer_.pretenuring().active()) {
    for (const Region& region : heap_.spaces.young_regions()) holes_visited_ += region.live_runs;
  }
  events.phase(TALLY_PHASE_STOP, [] {});
  verify(VerifyWhen::kBefore);
  if (outcome.copying) trace_by_copying(events, outcome);
  if (!outcome.copying) trace_in_place(events, outcome);
  events.phase(TALLY_PHASE_SWEEP, [&] { sweep(events.event, outcome, before); });
  if (full) {
    if (heap_.held.is_complete()) evacuate(events);
    events.phase(TALLY_PHASE_RELEASE, [&] { release(events.event); });
  }
  verify(full ? VerifyWhen::kAfterFull : VerifyWhen::kAfterYoung);
  events.end();
}

void Collector::evacuate(Events& events) noexcept {
  Evacuator::Plan plan = evacuation_plan(events.event);
  Evacuator evacuator(heap_, copies_, helpers_);
  if (!evacuator.choose(plan)) {
    // Moving on to the next hole costs a mutator about what an evacuation costs for each live object.
    if (holes_visited_ < sum(kept_).objects) return;
    holes_visited_ = 0;
    plan = plan_for_short_holes();
    if (!evacuator.choose(plan)) return;
  }
  events.phase(TALLY_PHASE_EVACUATE, [&] { book_moves(events.event, evacuator.run(plan)); });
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
    outcome.promoted_bulk_bytes = copies_.bulk_bytes();
    outcome.copies_running_out = copies_.is_running_out(scavenger.moved().bytes);
    if (nursery_.wants_sample() && scavenger.moved().objects != 0 && !copies_.refused_any()) {
      outcome.promoted_run_bytes = sample_copied_run_bytes(heap_.spaces);
    }
    copies_.finish();
    book_moves(events.event, scavenger.moved());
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
  book_survivors(event, outcome.full, before);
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
void Collector::book_survivors(tally_gc_event& event, bool full, Count before) noexcept {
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
  const Count all = heap_.types.record_kept(for_each_census, full);
  traced[TALLY_SPACE_OBJECT] = all - sum(traced);

  if (full) kept_ = {};
  for (std::size_t space = 0; space < kCollectedSpaces; ++space) kept_[space] += traced[space];
  heap_.books.record_collection(kept_, full);

  const Count after = sum(kept_);
  footprint_after_ = event.footprint_after_bytes = after.bytes;
  if (full) live_bytes_ = after.bytes;
  event.freed_bytes = (before - after).bytes;
  event.freed_objects = (before - after).objects;
}

void Collector::book_moves(tally_gc_event& event, Count moved) noexcept {
  heap_.books.record_moves(moved);
  event.moved_bytes += moved.bytes;
  event.moved_objects += moved.objects;
}

// Evacuation costs a pass over everything alive, so what it frees must be in proportion to that.
Evacuator::Plan Collector::evacuation_plan(const tally_gc_event& event) const noexcept {
  if (event.cause == TALLY_CAUSE_STRESS) return {kRegionBytes, UINT64_MAX, INT64_MIN, false};
  if (event.kind == TALLY_COLLECT_COMPACT) return {kRegionBytes / 16 * 15, UINT64_MAX, 0, true};

  const std::uint64_t held = heap_.spaces.committed_bytes() - heap_.spaces.cached_bytes();
  const std::uint64_t most_bytes = most_evacuated_bytes(live_bytes_);
  // At the limit, holes that nothing fits in make collections more frequent, with no bound.
  const std::uint64_t unused = saturating_sub(held, event.footprint_before_bytes);
  const bool at_limit = event.cause == TALLY_CAUSE_LIMIT || (event.cause == TALLY_CAUSE_TRIGGER &&
                                                             heap_.books.available(Draw::kOrdinary) < 2 * kRegionBytes);
  if (at_limit && unused > 2 * event.freed_bytes && unused > live_bytes_ / 16) {
    return {kRegionBytes / 8 * 7, most_bytes, 0, true};
  }
  if (held > pacer_.target_bytes() + pacer_.target_bytes() / 8) {
    return {kRegionBytes / 8 * 5, most_bytes, std::max<std::int64_t>(regions_in(live_bytes_ / 16), 2), false,
            most_bytes_for_copies(live_bytes_)};
  }
  return {kRegionBytes / 4, most_bytes, regions_in(std::max<std::uint64_t>(live_bytes_, kMiB)), false};
}

Evacuator::Plan Collector::plan_for_short_holes() const noexcept {
  return {.densest_bytes = kRegionBytes / 16 * 13,
          .most_bytes = most_evacuated_bytes(live_bytes_),
          .least_gain = std::max<std::int64_t>(regions_in(live_bytes_ / 16), 2),
          .repeat = false,
          .most_new_bytes = most_bytes_for_copies(live_bytes_),
          .longest_mean_hole = kCacheLineBytes};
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
}

}  // namespace tally
