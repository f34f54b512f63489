// What changed from one moment to another.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "graph/moment.h"

namespace tally::tool {

// Sizes are at most `graph::kMostBytes`. Sums over processes, and counts, are held to that too, so differences fit.
struct NodeAmounts {
  std::int64_t size = 0, effective = 0, objects = 0;

  void add(std::uint64_t more_size, std::uint64_t more_effective, std::uint64_t more_objects) {
    const auto raise = [](std::int64_t& sum, std::uint64_t more) { sum += std::min(more, graph::kMostBytes - sum); };
    raise(size, more_size);
    raise(effective, more_effective);
    raise(objects, more_objects);
  }
  bool operator==(const NodeAmounts&) const = default;
};

struct NodeChange {
  std::string name;
  NodeAmounts before, after;
  bool is_shown = false;

  [[nodiscard]] NodeAmounts change() const {
    return {after.size - before.size, after.effective - before.effective, after.objects - before.objects};
  }
};

struct GraphChanges {
  NodeChange total{"total"};
  std::vector<NodeChange> nodes;  // Largest change first.
  std::vector<std::string> problems;
};

// Process ids differ from run to run, so this adds up the nodes of one name over all processes.
[[nodiscard]] GraphChanges changes_between(const Moment& base, const Moment& now);

}  // namespace tally::tool
