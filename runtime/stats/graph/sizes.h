#pragma once

#include <span>

#include "stats/graph/graph.h"

namespace tally::graph {

// Given the tree, the edges and the declared sizes, drops the edges that close a cycle and fills in the holders and
// the four sizes. Throws bad_alloc.
void compute_sizes(std::span<Node> nodes, Problems& problems);

}  // namespace tally::graph
