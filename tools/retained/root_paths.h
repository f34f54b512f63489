#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "retained/heap_graph.h"

namespace tally::tool {

struct PathStep {
  EdgeIndex edge;
  NodeIndex node;             // Where the edge leads, or the last of its repeats.
  std::uint32_t repeats = 1;  // Edges in a row that have the same name and lead to the same type.
};

// From the root. A long one lacks `omitted` edges, after the first half of its steps.
struct RootPath {
  static constexpr std::size_t kMostSteps = 24;

  std::vector<PathStep> steps;
  std::uint32_t length = 0, omitted = 0;
};

// The shortest paths along edges that retain. As in DevTools, the program's own roots come first: the objects that hang
// straight from the root node, such as Node's `global` and the roots that a VM has named. Stacks and handles count only
// for what those do not reach.
class RootPaths {
 public:
  explicit RootPaths(const HeapGraph& graph);

  // Nothing if there is none.
  [[nodiscard]] std::optional<RootPath> to(NodeIndex node) const;
  [[nodiscard]] std::optional<NodeIndex> nearest_of(TypeIndex type) const;

 private:
  static constexpr EdgeIndex kUnreached = UINT32_MAX;

  [[nodiscard]] NodeIndex source_of(EdgeIndex edge, NodeIndex near) const;

  const HeapGraph& graph_;
  Column<EdgeIndex> arrivals_;  // By node: the last edge of its path.
  Column<NodeIndex> order_;     // The nearest first.
};

}  // namespace tally::tool
