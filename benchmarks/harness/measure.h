// One timed run of a workload on a rival, in this process.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "rivals/rival.h"

namespace tally::bench {

struct Measurement {
  double seconds = 0;  // From the first allocation to the last thread's end. No heap is set up or torn down in it.
  std::uint64_t checksum = 0;
  std::optional<std::uint64_t> longest_pause_ns;
  std::optional<std::uint64_t> allocated_objects;  // Only Tally counts them.
};

// Runs `body` on `threads` threads, the caller's among them, and sums the checksums that it returns.
Measurement time_threads(unsigned threads, const std::function<std::uint64_t()>& body);

// Each thread runs the whole workload, on objects of its own.
template <class Rival, template <class> class Workload>
Measurement measure(const HeapSettings& settings, double scale) {
  Rival rival(settings);
  Measurement result = time_threads(settings.threads, [&] {
    std::uint64_t checksum = 0;
    rival.with_mutator([&]<Mutator M>(M m) { checksum = Workload<M>::run(m, scale); });
    return checksum;
  });
  if constexpr (requires { rival.longest_pause_ns(); }) result.longest_pause_ns = rival.longest_pause_ns();
  if constexpr (requires { rival.heap(); }) {
    result.allocated_objects = tally_stats_read(rival.heap()).heap.allocated_objects;
  }
  return result;
}

}  // namespace tally::bench
