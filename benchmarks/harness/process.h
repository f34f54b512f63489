// Whole programs, measured from outside. A command is a line for `sh`. Paths reach it only through the environment:
// Tally's programs are on its PATH, and $SOURCE is the top of the source tree.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "harness/samples.h"

namespace tally::bench {

struct Run {
  bool succeeded = false;
  double milliseconds = 0, cpu_milliseconds = 0, peak_rss_bytes = 0;
  std::string output{};  // Standard error is left to the user.
};
using Runs = std::vector<Run>;

// Call it first.
void prepare_environment();

Run try_run(const std::string& command);
// Ends this program if that one fails.
Run must_run(const std::string& command);
// The runs of each command, which take turns.
std::vector<Runs> race(const std::vector<std::string>& commands, unsigned rounds);

template <class Record>
Samples column(const std::vector<Record>& records, auto figure) {
  Samples samples;
  samples.reserve(records.size());
  for (const Record& record : records) samples.push_back(record.*figure);
  return samples;
}
inline Samples times_of(const Runs& runs) { return column(runs, &Run::milliseconds); }
double megabytes_of(const Runs& runs);  // The median of the peak RSS.

// Moves to this process's temporary folder. That is removed at the exit, unless `fail` leaves it to be looked at.
void enter_scratch_folder();

// A size in this process's /proc status, such as "VmRSS:".
double own_status_bytes(std::string_view field);

}  // namespace tally::bench
