// The workloads and rivals, by name.
#pragma once

#include <array>
#include <map>
#include <string>

#include "harness/measure.h"

namespace tally::bench {

inline constexpr std::array kRivalNames = {"tally",    "tally-cpp", "tally-conservative", "boehm-tuned", "boehm-stock",
                                           "mimalloc", "glibc"};
// This is "tally" in a second program, which differs only in linking the shared library.
inline constexpr const char* kSharedRival = "tally-shared";

// The collector's goals are set on the main workloads. The others were written later, to try it on other shapes.
inline constexpr std::array kMainWorkloads = {"alloc",         "binary-trees", "gcbench", "queue",     "lru",
                                              "random-stores", "path-copying", "splay",   "size-shift"};
inline constexpr std::array kLaterWorkloads = {"documents", "word-count", "merge-sort"};

struct Workload {
  std::string summary;
  unsigned threads;
  // For one thread, with Tally's headers: what the workload declares, and what a run with exact frees shows.
  std::uint64_t (*declared_live_bytes)(double scale);
  std::uint64_t (*measured_live_bytes)(double scale);
  std::map<std::string, Measurement (*)(const HeapSettings&, double scale)> measure_on;  // By rival.
};

std::map<std::string, Workload>& workloads();

// How a run is sized.
struct Sizing {
  // Below this, a collector's fixed costs would decide whether a small trial fits.
  static constexpr std::uint64_t kMinLimitBytes = std::uint64_t{8} << 20;

  HeapSettings heap_for(const Workload& workload) const;

  double scale = 1;   // Multiplies both the live size and the work.
  double factor = 2;  // The limit, as a multiple of the peak live bytes.
  bool default_sizing = false;
  unsigned threads = 0;  // 0: the workload's own number.
};

}  // namespace tally::bench
