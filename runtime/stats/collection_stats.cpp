#include "stats/collection_stats.h"

#include <algorithm>
#include <utility>

namespace tally {

void CollectionStats::Timing::add(std::uint64_t nanoseconds) noexcept {
  count_.add(1);
  total_ns_.add(nanoseconds);
  max_ns_.raise_to(nanoseconds);
}

void CollectionStats::record(const tally_gc_event& event) noexcept {
  if (event.event == TALLY_EVENT_PHASE_END) phases_lock_.write([&] { phases_[event.phase].add(event.duration_ns); });
  if (event.event == TALLY_EVENT_COLLECTION_END) collections_lock_.write([&] { add_collection(event); });
}

void CollectionStats::add_collection(const tally_gc_event& end) noexcept {
  pauses_.add(end.duration_ns);
  causes_[end.cause].add(end.duration_ns);
  histogram_.add(end.duration_ns);
  promoted_bytes_.add(end.promoted_bytes);
  if (end.kind != TALLY_COLLECT_YOUNG) return;
  young_.add(1);
  if (end.copying) copying_.add(1);
}

tally_gc_stats CollectionStats::summarize() const noexcept {
  const tally_timing pauses = pauses_.get();
  const auto rank = [&](std::uint64_t percent) { return (pauses.count * percent + 99) / 100; };
  const auto [p50, p90, p99] = histogram_.bounds(std::array{rank(50), rank(90), rank(99)});
  const std::uint64_t young = young_.get();
  return {.collections = pauses.count,
          .young_collections = young,
          .full_collections = pauses.count - young,
          .copying_collections = copying_.get(),
          .pause_total_ns = pauses.total_ns,
          .pause_max_ns = pauses.max_ns,
          .pause_p50_ns = std::min(p50, pauses.max_ns),
          .pause_p90_ns = std::min(p90, pauses.max_ns),
          .pause_p99_ns = std::min(p99, pauses.max_ns),
          .promoted_bytes = promoted_bytes_.get()};
}

tally_gc_stats CollectionStats::summary() const noexcept {
  return collections_lock_.read([this] { return summarize(); });
}

void CollectionStats::put_totals(tally_stats& stats) const noexcept {
  const auto [pauses, promoted] =
      collections_lock_.read([&] { return std::pair(pauses_.get(), promoted_bytes_.get()); });
  stats.collections = pauses.count;
  stats.pause_total_ns = pauses.total_ns;
  stats.promoted_bytes = promoted;
}

tally_timing CollectionStats::by_cause(tally_cause cause) const noexcept {
  if (static_cast<std::size_t>(cause) >= causes_.size()) return {};
  return collections_lock_.read([&] { return causes_[cause].get(); });
}

tally_timing CollectionStats::by_phase(tally_phase phase) const noexcept {
  if (static_cast<std::size_t>(phase) >= phases_.size()) return {};
  return phases_lock_.read([&] { return phases_[phase].get(); });
}

}  // namespace tally
