#pragma once

#include <string>
#include <vector>

#include "commands/commands.h"

namespace tally::bench {

// The runs of one workload on one rival.
struct Series {
  std::string rival;
  std::vector<double> milliseconds{}, rss_bytes{}, longest_pause_ns{};
  std::string failure{};  // Empty while every run is good.
};

// A series for each rival. They take turns, and each run is a new process.
std::vector<Series> run_interleaved(const std::string& workload, const Comparison& comparison);

}  // namespace tally::bench
