// The subcommands. Each returns its exit status.
#pragma once

#include <string>
#include <vector>

#include "commands/report.h"
#include "harness/catalog.h"

namespace tally::bench {

struct Comparison {
  std::vector<std::string> workloads;
  std::vector<std::string> rivals;  // Ratios are to the first.
  Sizing sizing;
  unsigned runs = 9;
  TableStyle style = TableStyle::kText;
};

// Runs each workload on each rival in turn, each run in a new process, and prints a table.
int compare(const Comparison& comparison);

// Tally's speed against Boehm's at several limits and at none. Draws time against the limit, if given a path.
int survey(Comparison comparison, const std::string& chart_path);

// One run in this process, reported by Google Benchmark.
int run_here(const std::string& workload, const std::string& rival, const Sizing& sizing);

// What Tally's counting costs, and what shared counters would.
int measure_counting(double scale, unsigned runs, TableStyle style);

// What a snapshot of the counters costs, and what polling costs a mutator.
int measure_snapshots(double scale, unsigned runs, TableStyle style);

// The same for a dump of the memory graph, written to a file.
int measure_dumps(double scale, unsigned runs, TableStyle style);

// A counted allocation and free in the `manual` space, against bare mimalloc's.
int measure_blocks(double scale, unsigned runs, TableStyle style);

// Lua programs under lua5.4 and under tally-lua.
int compare_lua(double scale, unsigned runs, TableStyle style);

// Arenas and frame stacks against `std::pmr::monotonic_buffer_resource`.
int measure_bump(double scale, unsigned runs, TableStyle style);

// What a heap costs its host: making one, keeping one idle, and the memory that stays after a spike.
int measure_guest(double scale, unsigned runs, TableStyle style);

// Weak references, finalizers, pins and stacks: what each costs, and what a million old ones add to a pause.
int measure_language(double scale, unsigned runs, TableStyle style);

// What allocation tracing costs, beside heaptrack. The parts are "sampling", "native" and "lua".
int measure_tracing(const std::vector<std::string>& parts, double scale, unsigned runs, TableStyle style);

// One run for its native part, in this process. The blocks are "malloc", "manual" or "object".
int allocate_deep(const std::string& blocks, double scale);

// Checks each workload's declared peak live size, from which its limit is set, against a run with exact frees.
int audit(double scale);

}  // namespace tally::bench
