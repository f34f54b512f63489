// A graph as text and as JSON, for `--mem-stats` and for `tally graph`.
#pragma once

#include <tally/graph.h>

#include <cstddef>
#include <string>

#include "stats/graph/graph.h"
#include "stats/json_writer.h"

namespace tally::graph {

// A heap's graph at one moment.
struct Reading {
  Graph graph;
  tally_detail detail;
  tally_stats stats;  // Its `tally/` nodes were made from these.
  bool is_at_teardown = false;
};

struct TreeBounds {
  std::size_t children = 12;  // Of each node. The smaller ones share a row.
  std::size_t depth = SIZE_MAX;
};

// Largest first, with the total and the problems.
[[nodiscard]] std::string render_tree(const Graph& graph, TreeBounds bounds);
// The members "total_bytes", "nodes" and "problems".
void put_graph(JsonText& json, const Graph& graph);

// The tree under a title.
[[nodiscard]] std::string render_text(const Reading& reading);
// All the members of a "tally-graph" object.
void put_reading(JsonText& json, const Reading& reading);

}  // namespace tally::graph
