// What the spaces know of allocation tracing.
#pragma once

#include <tally/stats.h>

#include <cstdint>

namespace tally {

// Hears of the frees that no call of the API names one by one, before the memory can be used again.
class FreeWatcher {
 public:
  virtual void freed(tally_space space, std::uint64_t address) noexcept = 0;

 protected:
  ~FreeWatcher() = default;
};

// Where a rising count of allocated bytes meets its next sample.
struct Countdown {
  std::uint32_t session = 0;
  std::uint64_t seen = 0, due_at = 0;
};

// Changes a word that another thread's inline path reads with a plain load, as an atomic one would cost that path an
// instruction. An aligned word is read whole, and a late sight of it only delays the tracing: TSan need not hear of it.
// The fences make the store sequentially consistent with the caller's atomics.
[[gnu::no_sanitize_thread, gnu::noinline]] inline void divert_inline_path(std::uint64_t& word,
                                                                          std::uint64_t value) noexcept {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  static_cast<volatile std::uint64_t&>(word) = value;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

}  // namespace tally
