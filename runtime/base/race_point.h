#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

namespace tally {

// Places where it matters which thread runs next. In a TSan build a test may yield there; in any other they are
// nothing.
enum class RacePoint : std::uint8_t { kSafepoint, kAttach, kDetach, kRetire, kSteal, kFork, kSequence, kCount };

#ifdef __SANITIZE_THREAD__
// Relaxed, or TSan would take it for synchronisation. The hook must not sleep: see ThreadWait.
inline constinit std::atomic<void (*)(RacePoint)> race_hook = nullptr;

inline void race_point(RacePoint point) noexcept {
  if (const auto hook = race_hook.load(std::memory_order_relaxed)) hook(point);
}
#else
[[gnu::always_inline]] inline void race_point(RacePoint /*point*/) noexcept {}
#endif

}  // namespace tally
