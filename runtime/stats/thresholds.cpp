#include "stats/thresholds.h"

#include <utility>

#include "mem/space_kinds.h"

namespace tally {
namespace {

const tally_space_stats& scope_in(const tally_stats& stats, const tally_threshold_info& info) {
  if (info.scope == TALLY_SCOPE_SPACE) return stats.spaces[info.space];
  if (info.scope == TALLY_SCOPE_HEAP) return stats.heap;
  return info.scope == TALLY_SCOPE_NON_HEAP ? stats.non_heap : stats.total;
}

// A footprint may rise and fall again between two checks. If it set a new peak, the rise is still seen.
std::uint64_t observe_level(tally_threshold& threshold, const tally_stats& now) {
  const tally_space_stats& usage = scope_in(now, threshold.info);
  if (threshold.info.level == TALLY_LEVEL_COMMITTED) return usage.committed_bytes;
  if (threshold.info.level == TALLY_LEVEL_LIVE) return usage.live_bytes;
  const bool is_new_peak = std::exchange(threshold.seen_peak_bytes, usage.peak_bytes) < usage.peak_bytes;
  return is_new_peak && !threshold.is_raised ? usage.peak_bytes : usage.footprint_bytes;
}

}  // namespace

const char* problem_with(const tally_threshold_info& info) noexcept {
  if (info.callback == nullptr) return "it needs a callback";
  if (info.bytes == 0) return "it needs `bytes` above zero";
  if (info.clear_bytes > info.bytes) return "its `clear_bytes` is above its `bytes`";
  if (static_cast<unsigned>(info.scope) > TALLY_SCOPE_SPACE) return "its `scope` is no tally_scope";
  if (static_cast<unsigned>(info.level) > TALLY_LEVEL_LIVE) return "its `level` is no tally_level";
  if (static_cast<unsigned>(info.space) >= TALLY_SPACE_COUNT) return "its `space` is no tally_space";
  if (info.space != 0 && info.scope != TALLY_SCOPE_SPACE) return "it names a `space`, so it needs TALLY_SCOPE_SPACE";
  if (info.level == TALLY_LEVEL_LIVE && (info.scope == TALLY_SCOPE_NON_HEAP || !is_collected_space(info.space))) {
    return "only the collected spaces have live bytes";
  }
  return nullptr;
}

Thresholds::~Thresholds() {
  thresholds_.drain([&](tally_threshold& threshold) { metadata_.destroy(threshold); });
}

void Thresholds::add(tally_threshold& threshold, const tally_stats& now) noexcept {
  tally_threshold_info& info = threshold.info;
  if (info.clear_bytes == 0) info.clear_bytes = info.bytes - info.bytes / 8;
  threshold.seen_peak_bytes = scope_in(now, info).peak_bytes;
  const std::scoped_lock lock(mutex_);
  thresholds_.push_back(threshold);
}

void Thresholds::remove(tally_threshold& threshold) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto is_it = [&](const tally_threshold& listed) { return &listed == &threshold; };
  if (thresholds_.pop_first(SIZE_MAX, is_it) != nullptr) metadata_.destroy(threshold);
}

bool Thresholds::check(const std::function<tally_stats()>& take_snapshot) noexcept {
  const std::scoped_lock lock(mutex_);
  if (!thresholds_.empty() && !std::exchange(is_checking_, true)) {
    const tally_stats now = take_snapshot();  // Under the lock, so that no check sees older figures than the last.
    while (call_first_crossed(now)) {         // A callback may change the list, so each search starts afresh.
    }
    is_checking_ = false;
  }
  return !thresholds_.empty();
}

bool Thresholds::call_first_crossed(const tally_stats& now) noexcept {
  for (tally_threshold& threshold : thresholds_) {
    const tally_threshold_info& info = threshold.info;
    const std::uint64_t bytes = observe_level(threshold, now);
    const bool is_raised = bytes >= (threshold.is_raised ? info.clear_bytes : info.bytes);
    if (std::exchange(threshold.is_raised, is_raised) == is_raised) continue;
    const tally_crossing crossing{.rising = is_raised, .bytes = bytes, .stats = &now};
    info.callback(&crossing, info.data);
    return true;
  }
  return false;
}

}  // namespace tally
