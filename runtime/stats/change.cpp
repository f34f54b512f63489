#include "stats/change.h"

#include <algorithm>

#include "base/address.h"

namespace tally {
namespace {

std::uint64_t per_second(std::uint64_t amount, std::uint64_t elapsed_ns) {
  if (elapsed_ns == 0) return 0;
  const __uint128_t rate = __uint128_t{amount} * 1'000'000'000 / elapsed_ns;
  return static_cast<std::uint64_t>(std::min<__uint128_t>(rate, UINT64_MAX));
}

tally_space_change space_change(const tally_space_stats& before, const tally_space_stats& after,
                                std::uint64_t elapsed_ns) {
  using Stats = tally_space_stats;
  const auto rise = [&](auto field) { return saturating_sub(after.*field, before.*field); };
  const auto shift = [&](auto field) { return static_cast<std::int64_t>(after.*field - before.*field); };
  return {.allocated_bytes = rise(&Stats::allocated_bytes),
          .allocated_objects = rise(&Stats::allocated_objects),
          .freed_bytes = rise(&Stats::freed_bytes),
          .freed_objects = rise(&Stats::freed_objects),
          .moved_bytes = rise(&Stats::moved_bytes),
          .moved_objects = rise(&Stats::moved_objects),
          .footprint_bytes = shift(&Stats::footprint_bytes),
          .footprint_objects = shift(&Stats::footprint_objects),
          .committed_bytes = shift(&Stats::committed_bytes),
          .allocated_bytes_per_second = per_second(rise(&Stats::allocated_bytes), elapsed_ns),
          .allocated_objects_per_second = per_second(rise(&Stats::allocated_objects), elapsed_ns),
          .impl_reserved = {}};
}

}  // namespace

tally_stats_change change_between(const tally_stats& one, const tally_stats& other) noexcept {
  const bool in_order = one.uptime_ns <= other.uptime_ns;
  const tally_stats& before = in_order ? one : other;
  const tally_stats& after = in_order ? other : one;
  tally_stats_change change{};
  change.elapsed_ns = after.uptime_ns - before.uptime_ns;
  change.heap = space_change(before.heap, after.heap, change.elapsed_ns);
  change.non_heap = space_change(before.non_heap, after.non_heap, change.elapsed_ns);
  change.total = space_change(before.total, after.total, change.elapsed_ns);
  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    change.spaces[space] = space_change(before.spaces[space], after.spaces[space], change.elapsed_ns);
  }
  change.collections = saturating_sub(after.collections, before.collections);
  change.pause_total_ns = saturating_sub(after.pause_total_ns, before.pause_total_ns);
  change.promoted_bytes = saturating_sub(after.promoted_bytes, before.promoted_bytes);
  change.promoted_bytes_per_second = per_second(change.promoted_bytes, change.elapsed_ns);
  return change;
}

}  // namespace tally
