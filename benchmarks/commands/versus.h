// The columns that set a program of Tally's beside its rival. A speed is the rival's time over Tally's.
#pragma once

#include "harness/process.h"
#include "harness/table.h"

namespace tally::bench {

inline Row versus_heading(const std::string& rival) {
  return {"Tally ms", rival + " ms", "speed", "by minima", "peak RSS MB"};
}

inline double speed_over(const Runs& ours, const Runs& theirs) {
  return median(times_of(theirs)) / median(times_of(ours));
}

inline Row versus_cells(const Runs& ours, const Runs& theirs) {
  return {number(median(times_of(ours)), 1), number(median(times_of(theirs)), 1), multiple(speed_over(ours, theirs)),
          multiple(minimum(times_of(theirs)) / minimum(times_of(ours))),
          both(megabytes_of(ours), megabytes_of(theirs), 1)};
}

// It follows a label, and stands under the speeds.
inline Row mean_speed_cells(const Samples& speeds) { return {"", "", multiple(geometric_mean(speeds))}; }

}  // namespace tally::bench
