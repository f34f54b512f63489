#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/sequence_lock.h"

namespace tally {

// Counts pauses in 32 equal buckets for each power of two, so a bucket's top is at most 1/32 over anything in it.
// Pauses of 2^38 ns (4.6 minutes) and more share one last bucket. Its owner guards it with a SequenceLock.
class PauseHistogram {
 public:
  void add(std::uint64_t nanoseconds) noexcept { counts_[bucket_of(nanoseconds)].add(1); }

  // For each of the ascending `ranks`, a bound on the pause of that rank, where the shortest has rank 1.
  template <std::size_t Count>
  [[nodiscard]] std::array<std::uint64_t, Count> bounds(const std::array<std::uint64_t, Count>& ranks) const noexcept {
    std::array<std::uint64_t, Count> found{};
    std::size_t next = 0;
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket <= kLastBucket && next < Count; ++bucket) {
      seen += counts_[bucket].get();
      for (; next < Count && ranks[next] <= seen; ++next) found[next] = top_of(bucket);
    }
    return found;
  }

 private:
  static constexpr std::size_t kStepBits = 5;
  static constexpr std::size_t kSteps = std::size_t{1} << kStepBits;
  static constexpr std::size_t kRangeBits = 38;
  static constexpr std::size_t kLastBucket = (kRangeBits - kStepBits + 1) * kSteps;

  // Keeps a pause's top six bits. Pauses under 64 ns are their own buckets.
  static constexpr std::size_t bucket_of(std::uint64_t nanoseconds) noexcept {
    const auto shift = static_cast<std::size_t>(std::bit_width(nanoseconds >> (kStepBits + 1)));
    return std::min(shift * kSteps + (nanoseconds >> shift), kLastBucket);
  }

  static constexpr std::uint64_t top_of(std::size_t bucket) noexcept {
    if (bucket == kLastBucket) return UINT64_MAX;
    const std::size_t shift = std::max<std::size_t>(bucket / kSteps, 1) - 1;
    return ((bucket - shift * kSteps + 1) << shift) - 1;
  }

  std::array<SequencedValue, kLastBucket + 1> counts_;
};

}  // namespace tally
