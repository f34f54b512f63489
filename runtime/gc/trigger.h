#pragma once

#include <tally/collect.h>

#include <algorithm>
#include <cstdint>

#include "gc/config.h"
#include "gc/external_space.h"
#include "gc/pacer.h"

namespace tally {

// The built-in triggers. Each is a function of the footprint.
inline tally_collect_kind decide(const TriggerConfig& trigger, const Pacer& pacer,
                                 const tally_trigger_info& now) noexcept {
  const std::uint64_t next = now.footprint_bytes + now.request_bytes;
  const auto full_at = [&](std::uint64_t threshold) {
    return next >= threshold && now.footprint_bytes > now.live_bytes ? TALLY_COLLECT_FULL : TALLY_COLLECT_NONE;
  };
  switch (trigger.kind) {
    case TriggerKind::kAdaptive:
      return pacer.decide(now);
    case TriggerKind::kGrowth:
      return full_at(now.live_bytes + std::min(trigger.amount, now.limit_bytes));
    case TriggerKind::kOccupancy: {
      // Once the live data alone is near the mark, it waits for half of what is left, and not for the next region.
      const std::uint64_t mark = now.limit_bytes / 100 * trigger.amount;
      const bool near = now.live_bytes > mark - mark / 8;
      return full_at(near ? now.live_bytes + (now.limit_bytes - now.live_bytes) / 2 : mark);
    }
    case TriggerKind::kEvery:
    case TriggerKind::kNever:
      break;
  }
  return TALLY_COLLECT_NONE;
}

inline tally_trigger_info with_external(tally_trigger_info info, const ExternalLevels& external) noexcept {
  info.footprint_bytes += external.now;
  info.footprint_after_bytes += external.after;
  info.live_bytes += external.live;
  return info;
}

// The adaptive trigger's rule for external bytes. Most owners die young, so new bytes call for a young collection. A
// full one waits until the bytes that survived those match all that was live, which keeps its cost in proportion.
// Either comes sooner if its bytes have taken half of the room that the limit left them.
inline tally_collect_kind decide_for_external(const ExternalLevels& external, std::uint64_t live_bytes,
                                              std::uint64_t room_bytes) noexcept {
  constexpr std::uint64_t kYoungBytes = 8 * kMiB;
  constexpr std::uint64_t kLeastOldBytes = 32 * kMiB;
  // Less is not worth a collection, however near the limit is.
  constexpr std::uint64_t kLeastBytes = 64 * kKiB;
  const std::uint64_t room = std::max(room_bytes, kLeastBytes);
  if (external.now - external.after < std::min(kYoungBytes, room)) return TALLY_COLLECT_NONE;
  const std::uint64_t old_allowance = std::min(std::max(kLeastOldBytes, live_bytes + external.live), room);
  return external.after - external.live >= old_allowance ? TALLY_COLLECT_FULL : TALLY_COLLECT_YOUNG;
}

// The adaptive trigger's rule for a heap whose other spaces are in use. Their calls never collect, so what may be
// garbage must leave them a quarter of the room above the live data. `capacity_bytes` shrinks as they grow.
inline tally_collect_kind decide_for_other_spaces(const tally_trigger_info& now,
                                                  std::uint64_t capacity_bytes) noexcept {
  const std::uint64_t allowed = saturating_sub(capacity_bytes, now.live_bytes) / 4 * 3;
  const std::uint64_t young = young_bytes_of(now);
  const std::uint64_t promoted = now.footprint_after_bytes - now.live_bytes;
  if (young + promoted < std::max(allowed, Pacer::kLeastNurseryBytes)) return TALLY_COLLECT_NONE;
  return promoted > young ? TALLY_COLLECT_FULL : TALLY_COLLECT_YOUNG;
}

// The allocations from one forced collection to the next, for a thread that has made `allocated`. Zero for none.
inline std::uint64_t forced_interval(const GcConfig& config, std::uint64_t allocated) noexcept {
  // A run of a hundred million allocations then has some thirteen thousand collections.
  constexpr std::uint64_t kThinningRate = 1024;
  if (config.stress_interval == GcConfig::kStressThinning) return 1 + allocated / kThinningRate;
  if (config.stress_interval != 0) return config.stress_interval;
  return config.trigger.kind == TriggerKind::kEvery ? config.trigger.amount : 0;
}

}  // namespace tally
