#include "gc/allocator.h"

#include <cstring>

#include "base/asan.h"
#include "gc/trigger.h"

namespace tally {
namespace {

using Request = Allocator::Request;

HoleAllocator& holes_for(MutatorState& self, const Request& request) {
  return request.non_movable ? self.non_movables : self.objects;
}

}  // namespace

Address Allocator::try_allocate(MutatorState& self, const Request& request) noexcept {
  heap_.world.poll(self);
  if (external_grew_.load(std::memory_order_relaxed)) [[unlikely]]
    collect_if_external_is_due(self);
  std::uint64_t inline_objects = forces_collections_ ? force_collection_if_due(self) : UINT64_MAX;
  const tally_space space = request.space();

  self.recall_buffer();
  Address object = space == TALLY_SPACE_HUMONGOUS ? Address{} : holes_for(self, request).try_allocate(request.bytes);
  const bool may_have_collected = !object;
  if (!object) object = try_allocate_with_new_memory(self, request);
  if (!object) {
    heap_.external.run_releases();
    return {};
  }
  // Free memory stays poisoned up to the last object, so each one has to come this way.
  if (asan::is_present()) [[unlikely]] {
    asan::unpoison(object, request.bytes);
    inline_objects = 0;
  }

  Header::make(request.type, request.bytes).with(request.non_movable ? Header::kNonMovable : 0).write_to(object);
  if (request.zeroed && space != TALLY_SPACE_HUMONGOUS) {
    std::memset((object + kWordBytes).as(), 0, request.bytes - kWordBytes);
  }
  self.lend_buffer(space, Count::one(request.bytes), inline_objects);
  if (may_have_collected) heap_.external.run_releases();  // Only now: they may block, and a fork go ahead.
  return object;
}

Address Allocator::try_allocate_with_new_memory(MutatorState& self, const Request& request) noexcept {
  self.close_buffer();  // A failed search has moved the allocator past it.
  for (;;) {
    const tally_trigger_info now = report_footprint(self, request.bytes);
    tally_collect_kind kind = ask_trigger(now);
    tally_cause cause = TALLY_CAUSE_TRIGGER;
    if (kind == TALLY_COLLECT_NONE) {
      if (const Address object = try_take_memory(self, request)) return object;
      // A young collection is worth trying only if a good part of the heap's room has gone to young objects.
      const std::uint64_t young = young_bytes_of(now);
      const bool mostly_young =
          young >= Pacer::kLeastNurseryBytes / 2 && young * 4 >= now.footprint_bytes - now.live_bytes;
      kind = mostly_young ? collector_.pacer().kind_for(now) : TALLY_COLLECT_FULL;
      cause = TALLY_CAUSE_LIMIT;
    }
    const std::uint64_t began_ns = heap_.uptime_ns();
    if (!heap_.world.try_stop(self)) continue;  // Another thread has collected, which may have been enough.
    const Address object = collect_until_it_fits(self, request, kind, cause, began_ns);
    heap_.world.resume();
    return object;
  }
}

// The world stays stopped throughout, so that no other thread can take the room that is made.
Address Allocator::collect_until_it_fits(MutatorState& self, const Request& request, tally_collect_kind kind,
                                         tally_cause cause, std::uint64_t began_ns) noexcept {
  for (;; began_ns = heap_.uptime_ns()) {
    run_collection(kind, cause, began_ns);
    if (kind == TALLY_COLLECT_YOUNG && collector_.pacer().full_is_due() && obeys_pacer()) {
      kind = TALLY_COLLECT_FULL;
      continue;
    }
    if (const Address object = try_take_memory(self, request); object || kind == TALLY_COLLECT_COMPACT) return object;
    cause = kind == TALLY_COLLECT_YOUNG ? TALLY_CAUSE_LIMIT : TALLY_CAUSE_LAST_RESORT;
    kind = kind == TALLY_COLLECT_YOUNG ? TALLY_COLLECT_FULL : TALLY_COLLECT_COMPACT;
  }
}

Address Allocator::try_take_memory(MutatorState& self, const Request& request) noexcept {
  const fork_gate::Pass no_fork;
  const tally_space space = request.space();
  if (space == TALLY_SPACE_HUMONGOUS) {
    const bool has_tail = heap_.types.layout(request.type).tail_word != 0;
    const std::size_t logged = has_tail ? request.bytes / kWordBytes : Layout::kBitmapWords;
    const Humongous* humongous = heap_.spaces.try_allocate_humongous(request.bytes, logged, request.zeroed);
    if (humongous == nullptr) return {};
    if (!pretenures_) heap_.world.admit_young(humongous->object());
    return humongous->object();
  }
  Region* region = heap_.spaces.try_claim(space, request.bytes, wish_for(request), &self);
  if (region == nullptr) return {};
  if (!pretenures_) heap_.world.admit_young(region->start());
  self.objects.keep_first_hole_for_small(packs_small_objects_);
  return holes_for(self, request).allocate_in(*region, request.bytes);
}

RegionWish Allocator::wish_for(const Request& request) const noexcept {
  if (packs_small_objects_) return request.bytes <= HoleAllocator::kSmallBytes ? RegionWish::kLinks : RegionWish::kBulk;
  return collector_.copies_nursery() && !pretenures_ ? RegionWish::kEmpty : RegionWish::kRoomy;
}

void Allocator::collect(MutatorState& self, tally_collect_kind kind, tally_cause cause,
                        const std::function<void()>& then) noexcept {
  std::uint64_t began_ns = heap_.uptime_ns();
  while (!heap_.world.try_stop(self)) began_ns = heap_.uptime_ns();
  run_collection(kind, cause, began_ns);
  if (then) then();
  resume_world();
}

bool Allocator::try_collect_unattended(const std::function<bool()>& is_allowed) noexcept {
  const std::uint64_t began_ns = heap_.uptime_ns();
  if (!is_allowed() || !heap_.world.try_stop_as_visitor()) return false;
  const bool collects = is_allowed();
  if (collects) run_collection(TALLY_COLLECT_COMPACT, TALLY_CAUSE_IDLE, began_ns);
  resume_world();
  heap_.world.end_visit();
  return collects;
}

void Allocator::resume_world() noexcept {
  heap_.world.resume();
  heap_.external.run_releases();
}

void Allocator::note_external_growth(MutatorState& self) noexcept {
  self.recall_buffer();
  self.close_buffer();
  external_grew_.store(true, std::memory_order_relaxed);
}

void Allocator::collect_if_external_is_due(MutatorState& self) noexcept {
  external_grew_.store(false, std::memory_order_relaxed);
  for (;;) {
    const tally_collect_kind kind = ask_trigger(report_footprint(self, 0));
    if (kind == TALLY_COLLECT_NONE) return;
    const std::uint64_t began_ns = heap_.uptime_ns();
    if (!heap_.world.try_stop(self)) continue;  // Another thread stopped the world, perhaps without collecting.
    run_collection(kind, TALLY_CAUSE_TRIGGER, began_ns);
    return resume_world();
  }
}

void Allocator::run_collection(tally_collect_kind kind, tally_cause cause, std::uint64_t began_ns) noexcept {
  for (MutatorState& mutator : heap_.world.mutators()) mutator.left_roots.refresh(heap_);
  // The next nursery is most likely where this one was.
  if (const auto nursery = heap_.spaces.young_regions_range()) heap_.world.set_young_range(*nursery);
  collector_.collect(kind, cause, began_ns);
  young_bytes_.store(0, std::memory_order_relaxed);
  follow_pretenuring_policy();
}

// Another trigger may ask for a young collection at any time, so it keeps the barrier unless the user forbade them.
void Allocator::follow_pretenuring_policy() noexcept {
  const PretenuringPolicy& policy = collector_.pacer().pretenuring();
  pretenures_ = policy.active() && (obeys_pacer() || heap_.config.nursery == NurseryMode::kNone);
  packs_small_objects_ = pretenures_ && policy.packs_small_objects();
  if (!pretenures_) return;
  heap_.remembered.give_up();
  heap_.world.set_young_range(kNowhere);
}

tally_trigger_info Allocator::report_footprint(MutatorState& self, std::size_t request_bytes) noexcept {
  const std::uint64_t allocated = self.counters.total().bytes;
  const std::uint64_t news = allocated - std::exchange(self.reported_bytes, allocated);
  const std::uint64_t young = young_bytes_.fetch_add(news, std::memory_order_relaxed) + news;
  return {.footprint_bytes = collector_.footprint_after() + young,
          .footprint_after_bytes = collector_.footprint_after(),
          .live_bytes = collector_.live_bytes(),
          .request_bytes = request_bytes,
          .limit_bytes = heap_.books.limit()};
}

// Release and acquire: as for a SequencedValue.
void Allocator::set_trigger(Callback<tally_trigger_fn> trigger) noexcept {
  trigger_lock_.write([&] {
    trigger_.store(trigger.function, std::memory_order_release);
    trigger_data_.store(trigger.data, std::memory_order_release);
  });
}

Callback<tally_trigger_fn> Allocator::own_trigger() const noexcept {
  return trigger_lock_.read([&] {
    return Callback<tally_trigger_fn>{trigger_.load(std::memory_order_acquire),
                                      trigger_data_.load(std::memory_order_acquire)};
  });
}

bool Allocator::obeys_pacer() const noexcept {
  return heap_.config.trigger.kind == TriggerKind::kAdaptive && own_trigger().function == nullptr;
}

tally_collect_kind Allocator::ask_trigger(const tally_trigger_info& now) const noexcept {
  const ExternalLevels external = heap_.external.levels();
  const tally_trigger_info all = with_external(now, external);
  if (const auto own = own_trigger(); own.function != nullptr) {
    return std::min(own.function(&all, own.data), TALLY_COLLECT_COMPACT);
  }
  const Pacer& pacer = collector_.pacer();
  if (heap_.config.trigger.kind != TriggerKind::kAdaptive) return decide(heap_.config.trigger, pacer, all);
  // The pacer sizes the collected spaces, which external bytes do not fill. So those have a rule of their own.
  const bool has_other_spaces =
      heap_.books.committed() > heap_.spaces.committed_bytes() + heap_.books.committed(TALLY_SPACE_METADATA);
  return std::max(
      {heap_.remembered.half_full() ? pacer.kind_for(now) : decide(heap_.config.trigger, pacer, now),
       decide_for_external(external, now.live_bytes, heap_.books.available(Draw::kOrdinary)),
       has_other_spaces ? decide_for_other_spaces(now, heap_.spaces.capacity_bytes()) : TALLY_COLLECT_NONE});
}

std::uint64_t Allocator::force_collection_if_due(MutatorState& self) noexcept {
  const bool stress = heap_.config.stress_interval != 0;
  if (!stress && own_trigger().function != nullptr) return UINT64_MAX;
  const std::uint64_t this_object = self.counters.total().objects + 1;
  const auto interval = [&] { return forced_interval(heap_.config, self.last_forced_object); };
  if (this_object - self.last_forced_object >= interval()) {
    self.last_forced_object = this_object;
    if (stress) {
      collect(self, TALLY_COLLECT_FULL, TALLY_CAUSE_STRESS);
    } else {
      collect(self, collector_.pacer().kind_for(report_footprint(self, 0)), TALLY_CAUSE_TRIGGER);
    }
  }
  return interval() - (this_object - self.last_forced_object) - 1;
}

}  // namespace tally
