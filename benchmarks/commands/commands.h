// The subcommands, which main.cpp describes. Each returns its exit status.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/catalog.h"
#include "harness/samples.h"
#include "harness/table.h"

namespace tally::bench {

struct Plan {
  double scale = 1;
  unsigned runs = 9;
  TableStyle style = TableStyle::kText;
};

// The collector, on the catalog's workloads.

struct Comparison {
  std::vector<std::string> workloads;
  Sizing sizing;
  unsigned runs = 9;
  TableStyle style = TableStyle::kText;
};

int compare(const Comparison& comparison, const std::vector<std::string>& rivals);
int compare_with_boehm(const Comparison& comparison);
// A workload is scaled up until it keeps `least_live_megabytes` alive. An empty path draws no chart.
int survey(const Comparison& comparison, double least_live_megabytes, const std::string& chart_path);
int measure_growth(const Comparison& comparison);
int measure_pauses(const Comparison& comparison);
int run_here(const std::string& workload, const std::string& rival, const Sizing& sizing);
int audit(double scale);

// The rest of the library, in this process.

int measure_counting(const Plan& plan);
int measure_snapshots(const Plan& plan);
int measure_dumps(const Plan& plan);
int measure_blocks(const Plan& plan);
int measure_bump(const Plan& plan);
int measure_guest(const Plan& plan);
int measure_language(const Plan& plan);

// Whole programs.

int compare_lua(const Plan& plan);
int compare_scheme(const Plan& plan);
int compare_scheme_tables(const Plan& plan);
int measure_sampling(const Plan& plan);
int measure_native_tracing(const Plan& plan);
int measure_lua_tracing(const Plan& plan);
int compare_with_heaptrack(const Plan& plan);
int measure_subcommands(const Plan& plan);
int measure_heap_snapshots(const Plan& plan);

// The blocks are "malloc", "manual" or "object". It prints its figure after the label.
int allocate_deep(const std::string& blocks, double scale);
inline constexpr std::string_view kDeepFigureLabel = "ns an allocation: ";

}  // namespace tally::bench
