// The loop of `alloc`, as the subject of small slowdowns.
#pragma once

#include "harness/samples.h"
#include "harness/table.h"
#include "harness/turns.h"
#include "rivals/tally_rival.h"
#include "workloads/churn.h"

namespace tally::bench {

// Nanoseconds for each allocation.
inline double time_churn(std::uint64_t (*loop)(TallyMutator, std::size_t), TallyMutator m, std::size_t count) {
  const double nanoseconds = nanoseconds_of([=] {
    if (loop(m, count) != (count - 1) * (count - 2) / 2) fail("the objects lost their contents");
  });
  return nanoseconds / static_cast<double>(count);
}

// The median over the rounds, and its 95% interval.
inline Row slowdown_cells(const Samples& times, const Samples& baseline) {
  const Samples ratios = paired_ratios(times, baseline);
  const auto [low, high] = median_interval(ratios);
  return {percent_over(median(ratios)), percent_over(low) + " to " + percent_over(high)};
}

}  // namespace tally::bench
