// What a trace holds, as the reader hands it over. docs/trace-format.md says more of each.
#pragma once

#include <tally/collect.h>

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "memory/column.h"
#include "trace/format.h"

namespace tally::trace {

// Of all the names and other text that a reader keeps, which a small file could otherwise unpack into without end.
inline constexpr std::uint64_t kMostKeptTextBytes = std::uint64_t{256} << 20;

struct Run {
  std::uint64_t pid = 0;
  std::uint64_t began_unix_ns = 0;
  bool began_mid_run = false;      // Older blocks are not in the trace.
  std::uint64_t sample_bytes = 0;  // 0: every allocation.
  std::uint64_t least_size = 0, most_size = 0;
  std::uint64_t spaces = 0;        // A bit for each tally_space that was traced.
  std::uint64_t aggregate_us = 0;  // If not 0, kTotals and kRemains stand in for all events on blocks.
  std::string writer;
  std::vector<std::string> arguments;
};

struct Module {
  std::string path;
  std::uint64_t bias = 0;  // An address in the process less the same address in the file.
  std::uint64_t start = 0, end = 0;
  std::string build_id;  // Raw bytes, or empty.
};

struct Frame {
  bool is_native = false;
  std::uint32_t function = 0, file = 0;  // Strings. A native frame has a function only in a named range of code.
  std::uint32_t line = 0;
  std::uint32_t module = 0;
  std::uint64_t address = 0;  // In the process, and inside the call instruction: look it up as it is.
};

struct Symbol {
  std::string function, file;
  std::uint32_t line = 0;
};

// Of the tree of stacks, whose values are frames, or of owners, whose values are strings. Its parent has a lower id.
struct Node {
  std::uint32_t parent = 0, value = 0, depth = 0;
};

// Indexed by id. Entry 0 of each is empty and means none. Every id in them, and in events, is in range.
struct Tables {
  std::vector<std::string> strings{1};
  std::vector<Module> modules{1};
  std::vector<Frame> frames{1};
  Column<Node> stacks{1}, owners{1};
  Column<Site> sites{1};
  std::unordered_map<std::uint32_t, std::string> thread_names;
  // By frame, innermost first. `tally symbolize` adds them after all events.
  std::unordered_map<std::uint32_t, std::vector<Symbol>> symbols;
  std::string suppressions;  // Lines, as in a file of them.
};

struct Block {
  std::uint64_t id = 0;       // From 1, in the order of allocation. 0 in a slot that is free.
  std::uint64_t address = 0;  // Now. 0 in the `external` space.
  std::uint64_t size = 0;
  std::uint64_t born_us = 0;
  std::uint32_t site = 0, owner = 0;
  std::uint32_t thread = 0;
  std::uint32_t collections_before = 0;  // How many had begun when it was born.
};

struct Collection {
  tally_collect_kind kind = TALLY_COLLECT_NONE;
  std::string cause;
  std::uint64_t began_us = 0;
  // Known at its end. They count all objects, traced or not.
  std::uint64_t duration_ns = 0, freed_bytes = 0, moved_bytes = 0, promoted_bytes = 0, footprint_after_bytes = 0;
};

struct Footprints {
  struct Space {
    std::uint64_t footprint_bytes = 0, committed_bytes = 0;
  };
  std::uint64_t rss_bytes = 0;
  std::array<Space, TALLY_SPACE_COUNT> spaces{};
};

struct Loss {
  std::uint64_t allocations = 0, frees = 0, others = 0;  // Moves count as frees.
  std::uint64_t shortened_stacks = 0;

  [[nodiscard]] std::uint64_t events() const { return allocations + frees + others; }
};

// What happened to the blocks of one site and owner since their last Totals.
struct Totals {
  std::uint32_t site = 0, owner = 0;
  Amount allocated, freed, moved;
  double temporary = 0;    // Freed blocks that no allocation followed.
  double survivors = 0;    // Freed blocks that had outlived a collection.
  double lifetime_us = 0;  // Summed over the freed blocks.
};

// The live blocks of one site and owner, at the teardown or else at the end: as `Reader::is_held` would divide them.
struct Remains {
  std::uint32_t site = 0, owner = 0;
  Amount held, unknown;
};

}  // namespace tally::trace
