#include "gc/compaction.h"

#include <algorithm>
#include <optional>

#include "gc/evacuator.h"
#include "gc/slider.h"

namespace tally {
namespace {

// Mean lengths of a region's holes. A mutator is slow in short ones, and may find no use for middling ones.
constexpr std::size_t kShortHoleBytes = 512;
constexpr std::size_t kMiddlingHoleBytes = 4 * kKiB;

// How the memory of the collected spaces was used, as of a sweep.
struct Occupancy {
  Count live;
  std::uint64_t held_bytes;    // In regions and runs that are in use.
  std::uint64_t unused_bytes;  // Of those, what held no object even before the collection.
  std::uint64_t freed_bytes;
  std::uint64_t target_bytes;
  bool at_limit;  // There, holes that nothing fits in make collections more frequent, with no bound.
};

Occupancy occupancy_of(const HeapState& heap, const tally_gc_event& event, Count live, std::uint64_t target_bytes) {
  const std::uint64_t held = heap.spaces.committed_bytes() - heap.spaces.cached_bytes();
  const bool is_all_but_full = heap.books.available(Draw::kOrdinary) < 2 * kRegionBytes;
  return {.live = live,
          .held_bytes = held,
          .unused_bytes = saturating_sub(held, event.footprint_before_bytes),
          .freed_bytes = event.freed_bytes,
          .target_bytes = target_bytes,
          .at_limit = event.cause == TALLY_CAUSE_LIMIT || (event.cause == TALLY_CAUSE_TRIGGER && is_all_but_full)};
}

// The longest mean hole of the regions to slide, if any should.
std::optional<std::size_t> slide_plan(const Slider& slider, const Occupancy& now) {
  // A slide costs about as much as the marking did, and the room that it wins lasts for several collections.
  if (now.at_limit && 2 * now.unused_bytes > now.freed_bytes && now.unused_bytes > now.live.bytes / 32 &&
      2 * slider.survey(kMiddlingHoleBytes).hole_bytes > now.unused_bytes) {
    return kMiddlingHoleBytes;
  }
  // In units of what a slide spends on each live object. It also reads the heap's bytes, and copies some.
  constexpr std::uint64_t kCostOfHole = 10;
  const Slider::Prospect prospect = slider.survey(kShortHoleBytes);
  const std::uint64_t cost = now.live.objects + now.live.bytes / 128 + prospect.live_bytes / 32;
  if (prospect.holes * kCostOfHole > cost && prospect.hole_bytes >= kRegionBytes) return kShortHoleBytes;
  return std::nullopt;
}

// Evacuation costs a pass over everything alive, so what it frees must be in proportion to that.
Evacuator::Plan evacuation_plan(const Occupancy& now) {
  const auto regions_in = [](std::uint64_t bytes) { return static_cast<std::int64_t>(bytes / kRegionBytes); };
  const std::uint64_t live = now.live.bytes;
  const std::uint64_t most_bytes = std::max<std::uint64_t>(live / 4, 16 * kMiB);
  if (now.at_limit && now.unused_bytes > 2 * now.freed_bytes && now.unused_bytes > live / 16) {
    return {.densest_bytes = kRegionBytes / 8 * 7, .most_bytes = most_bytes, .repeat = true};
  }
  if (now.held_bytes > now.target_bytes + now.target_bytes / 8) {
    return {.densest_bytes = kRegionBytes / 8 * 5,
            .most_bytes = most_bytes,
            .least_gain = std::max<std::int64_t>(regions_in(live / 16), 2),
            .most_new_bytes = std::max<std::uint64_t>(live / 16, 2 * kMiB)};  // It should hardly raise the peak.
  }
  return {.densest_bytes = kRegionBytes / 4,
          .most_bytes = most_bytes,
          .least_gain = regions_in(std::max<std::uint64_t>(live, kMiB)),
          .longest_mean_hole = kMiddlingHoleBytes / 2};
}

}  // namespace

void compact(HeapState& heap, CopySpace& copies, Helpers& helpers, Events& events, Count live,
             std::uint64_t target_bytes) noexcept {
  const auto evacuate = [&](const Evacuator::Plan& plan) {
    Evacuator evacuator(heap, copies, helpers);
    if (evacuator.choose(plan)) events.phase(TALLY_PHASE_EVACUATE, [&] { events.book_moves(evacuator.run(plan)); });
  };
  const Occupancy now = occupancy_of(heap, events.event, live, target_bytes);
  Slider slider(heap, helpers);
  // This walks the weak table, so it waits until a slide is likely. It may leave too little to slide.
  if (slide_plan(slider, now)) heap.weak.anchor_watched_objects(heap.spaces.chunk_map());
  if (events.event.cause == TALLY_CAUSE_STRESS) {
    evacuate({.densest_bytes = kRegionBytes, .least_gain = INT64_MIN});
  } else if (events.event.kind == TALLY_COLLECT_COMPACT) {
    evacuate({.densest_bytes = kRegionBytes / 16 * 15, .repeat = true});
  } else if (const auto longest_mean_hole = slide_plan(slider, now)) {
    events.phase(TALLY_PHASE_EVACUATE, [&] { events.book_moves(slider.run(*longest_mean_hole)); });
  } else {
    evacuate(evacuation_plan(now));
  }
}

}  // namespace tally
