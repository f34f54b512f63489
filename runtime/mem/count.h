#pragma once

#include <cstdint>

#include "base/sequence_lock.h"

namespace tally {

struct Count {
  std::uint64_t bytes = 0;
  std::uint64_t objects = 0;

  static constexpr Count one(std::uint64_t size) { return {size, 1}; }

  constexpr Count& operator+=(Count other) { return *this = *this + other; }
  friend constexpr Count operator+(Count a, Count b) { return {a.bytes + b.bytes, a.objects + b.objects}; }
  friend constexpr Count operator-(Count a, Count b) { return {a.bytes - b.bytes, a.objects - b.objects}; }
  friend constexpr bool operator==(Count, Count) = default;
};

// A Count under a SequenceLock.
class SequencedCount {
 public:
  [[nodiscard]] Count get() const noexcept { return {bytes_.get(), objects_.get()}; }
  void set(Count count) noexcept {
    bytes_.set(count.bytes);
    objects_.set(count.objects);
  }
  void add(Count count) noexcept { set(get() + count); }

 private:
  SequencedValue bytes_, objects_;
};

}  // namespace tally
