// The order in which bytes pass from targets to their owners.
#pragma once

#include <span>
#include <vector>

#include "stats/graph/graph.h"

namespace tally::graph {

// Each node takes two steps. It is *supplied* once it and its ancestors have had their bytes from their targets. It is
// *settled* once it is supplied, its children are settled, and its own owners have taken their share.
struct Order {
  std::vector<Index> supplied;  // A node follows its parent and its target.
  std::vector<Index> settled;
};

// A step that waits for itself is an ownership cycle: bytes that would be their own source. One edge of each is
// dropped. Throws bad_alloc.
[[nodiscard]] Order order_steps(std::span<Node> nodes, Problems& problems);

}  // namespace tally::graph
