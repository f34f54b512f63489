#include "retained/root_paths.h"

#include <algorithm>
#include <deque>

namespace tally::tool {

RootPaths::RootPaths(const HeapGraph& graph) : graph_(graph), arrivals_(graph.node_count(), kUnreached) {
  arrivals_[HeapGraph::kRoot] = 0;
  const auto follow_edges = [&](NodeIndex node, bool only_to_objects) {
    for (EdgeIndex edge = graph.first_edges[node]; edge < graph.first_edges[node + 1]; ++edge) {
      const NodeIndex target = graph.targets[edge];
      if (arrivals_[target] != kUnreached || !graph.retains(node, edge)) continue;
      if (only_to_objects && !graph.is_object(target)) continue;
      arrivals_[target] = edge;
      order_.push_back(target);
    }
  };
  constexpr std::size_t kAhead = 8;
  std::size_t next = 0;
  for (const bool only_own_roots : {true, false}) {
    follow_edges(HeapGraph::kRoot, only_own_roots);
    for (; next < order_.size(); ++next) {
      if (next + 2 * kAhead < order_.size()) {
        __builtin_prefetch(&graph.first_edges[order_[next + 2 * kAhead]]);
        __builtin_prefetch(graph.targets.data() + graph.first_edges[order_[next + kAhead]]);
      }
      follow_edges(order_[next], false);
    }
  }
}

// A list's links are mostly neighbours, which spares a long path its searches.
NodeIndex RootPaths::source_of(EdgeIndex edge, NodeIndex near) const {
  const Column<EdgeIndex>& firsts = graph_.first_edges;
  for (const NodeIndex guess : {near - 1, near + 1}) {
    if (guess < graph_.node_count() && firsts[guess] <= edge && edge < firsts[guess + 1]) return guess;
  }
  return std::upper_bound(firsts.begin(), firsts.end(), edge) - firsts.begin() - 1;
}

std::optional<RootPath> RootPaths::to(NodeIndex node) const {
  if (arrivals_[node] == kUnreached) return std::nullopt;
  RootPath path;
  std::deque<PathStep> steps;
  const auto is_like = [&](const PathStep& step, EdgeIndex edge) {
    const NodeIndex target = graph_.targets[edge];
    return graph_.edge_names[step.edge] == graph_.edge_names[edge] &&
           graph_.edge_kinds[step.edge] == graph_.edge_kinds[edge] &&
           graph_.type_of(step.node) == graph_.type_of(target) && graph_.is_object(target);
  };
  for (; node != HeapGraph::kRoot; ++path.length) {
    const EdgeIndex edge = arrivals_[node];
    const NodeIndex source = source_of(edge, node);
    if (!steps.empty() && source != HeapGraph::kRoot && is_like(steps.front(), edge)) {
      ++steps.front().repeats;
    } else {
      steps.push_front({edge, node});
    }
    if (steps.size() > RootPath::kMostSteps) {
      const auto middle = steps.begin() + RootPath::kMostSteps / 2;
      path.omitted += middle->repeats;
      steps.erase(middle);
    }
    node = source;
  }
  path.steps.assign(steps.begin(), steps.end());
  return path;
}

std::optional<NodeIndex> RootPaths::nearest_of(TypeIndex type) const {
  const auto found =
      std::find_if(order_.begin(), order_.end(), [&](NodeIndex node) { return graph_.type_of(node) == type; });
  return found != order_.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace tally::tool
