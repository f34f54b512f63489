#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace tally {

// A high-water mark that any thread may raise. Relaxed: it orders nothing else.
class Peak {
 public:
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }

  // Gives the mark afterwards.
  std::uint64_t raise_to(std::uint64_t value) noexcept {
    std::uint64_t peak = get();
    while (peak < value && !value_.compare_exchange_weak(peak, value, std::memory_order_relaxed)) {
    }
    return std::max(peak, value);
  }

  // Only if `value` is at least `step` higher. Says whether it was.
  bool try_raise_by(std::uint64_t step, std::uint64_t value) noexcept {
    if (value < get() + step) return false;
    raise_to(value);
    return true;
  }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

}  // namespace tally
