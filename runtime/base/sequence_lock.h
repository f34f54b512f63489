#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <thread>
#include <utility>

#include "base/race_point.h"

namespace tally {

// Lets readers see several atomics as of one moment, without ever delaying their single writer.
//
// The guarded atomics must be stored with release and loaded with acquire, as SequencedValue does. A reader that sees
// any store of a write then also sees the odd sequence number before it, and retries. Fences would be cheaper on
// AArch64, but TSan does not model them.
class SequenceLock {
 public:
  // One thread at a time. Successive writers must be ordered by some other means.
  template <class Update>
  void write(Update&& update) noexcept {
    // Relaxed: only the writer stores here, and the update's release stores carry the odd number to readers.
    const std::uint64_t before = sequence_.load(std::memory_order_relaxed);
    sequence_.store(before + 1, std::memory_order_relaxed);
    race_point(RacePoint::kSequence);
    std::forward<Update>(update)();
    // Release: a reader that starts from this number sees the whole update.
    sequence_.store(before + 2, std::memory_order_release);
  }

  // Runs `look` until no write overlaps it. The runs that are thrown away may see any mix of old and new values.
  template <class Look>
  auto read(Look&& look) const {
    for (unsigned attempt = 1;; ++attempt) {
      // Acquire: pairs with the release that ends a write.
      const std::uint64_t before = sequence_.load(std::memory_order_acquire);
      if (before % 2 == 0) {
        race_point(RacePoint::kSequence);
        auto seen = look();
        // Relaxed: the acquire loads in `look` keep this load after them.
        if (sequence_.load(std::memory_order_relaxed) == before) return seen;
      }
      if (attempt >= kSpinsBeforeYield) std::this_thread::yield();  // The writer may be waiting for this CPU.
    }
  }

 private:
  static constexpr unsigned kSpinsBeforeYield = 64;

  std::atomic<std::uint64_t> sequence_{0};  // Odd during a write.
};

// A number guarded by a SequenceLock, with the memory orders that it asks for. Only the lock's writer changes it.
class SequencedValue {
 public:
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(std::memory_order_acquire); }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_release); }
  void add(std::uint64_t amount) noexcept { set(get() + amount); }
  void subtract(std::uint64_t amount) noexcept { set(get() - amount); }
  void raise_to(std::uint64_t value) noexcept {
    if (value > get()) set(value);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace tally
