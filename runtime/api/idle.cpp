#include "api/idle.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "api/heap.h"

namespace tally {
namespace {

// An event loop allocates a little even when it has nothing to do.
constexpr std::uint64_t kQuietBytesPerTick = 256 * kKiB;
constexpr unsigned kMostTicksToWait = 64;

}  // namespace

// With no thread to be had, it asks again no sooner than a period later. Relaxed: that only spaces out the requests.
void IdleTrimmer::start() noexcept {
  const std::uint64_t now_ns = monotonic_ns();
  if (now_ns < retry_at_ns_.load(std::memory_order_relaxed) || ticking_.exchange(true)) return;
  const std::uint64_t period_ns = heap_.state.config.idle_period_ns;
  if (task_.try_start(heap_.state.os, period_ns)) return;
  retry_at_ns_.store(now_ns + period_ns, std::memory_order_relaxed);
  ticking_.store(false);
}

void IdleTrimmer::allow_callbacks() noexcept {
  allows_callbacks_.store(true);
  note_activity();
}

bool IdleTrimmer::tick() noexcept {
  const std::uint64_t allocated = books_.snapshot().heap.allocated_bytes;
  if (allocated - std::exchange(allocated_bytes_, allocated) >= kQuietBytesPerTick) {
    quiet_ticks_ = 0;
    return true;
  }
  // Any other trigger says that the VM wants to choose when to collect.
  const bool collects = heap_.allocator.obeys_pacer();
  const bool waits = collects && !is_collection_due();
  if (!waits) {
    is_collection_owed_.store(collects && !timer_may_collect());
    ticking_.store(false);
    collect([this] { return timer_may_collect(); });
  }
  heap_.release_free_pages();
  return waits;
}

bool IdleTrimmer::timer_may_collect() const noexcept {
  return heap_.allocator.obeys_pacer() && (allows_callbacks_.load() || !has_callbacks_.load());
}

bool IdleTrimmer::is_collection_due() noexcept {
  const bool has_grown = books_.committed() > committed_after_ + committed_after_ / 4;
  return ++quiet_ticks_ >= ticks_to_wait_ || has_grown;
}

// It tries once for each quiet spell, so that leaving stays cheap while another mutator runs.
void IdleTrimmer::collect_what_is_owed() noexcept {
  if (is_collection_owed_.exchange(false)) collect([this] { return heap_.allocator.obeys_pacer(); });
}

// Each collection that frees little doubles the wait, so a VM that wakes often with much alive is not traced each time.
void IdleTrimmer::collect(const std::function<bool()>& is_allowed) noexcept {
  const std::uint64_t before = books_.committed();
  if (!heap_.allocator.try_collect_unattended(is_allowed)) return;
  committed_after_ = books_.committed();
  ticks_to_wait_ = committed_after_ > before - before / 8 ? std::min(2 * ticks_to_wait_, kMostTicksToWait) : 1;
  quiet_ticks_ = 0;
}

}  // namespace tally
