#pragma once

#include <cstdint>

#include "retained/heap_graph.h"

namespace tally::tool {

// A node dominates another if every path from the root to that one passes through it: it alone keeps it alive. Only
// edges that retain count.
//
// What the root does not reach is treated as DevTools and memlab treat it. Each node that nothing retains hangs from
// the root with all that it reaches, and then so does each node that is left. None of them retains a reachable node.
//
// The tree is stored in preorder, so all that a node dominates lies in the places straight after its own.
class DominatorTree {
 public:
  using Place = std::uint32_t;

  explicit DominatorTree(const HeapGraph& graph);

  [[nodiscard]] Place size() const { return static_cast<Place>(nodes_.size()); }
  [[nodiscard]] NodeIndex node_at(Place place) const { return nodes_[place]; }
  [[nodiscard]] Place place_of(NodeIndex node) const { return places_[node]; }
  [[nodiscard]] Place parent_of(Place place) const { return parents_[place]; }  // The root's is itself.
  [[nodiscard]] Place end_of(Place place) const { return ends_[place]; }        // Past all that it dominates.
  [[nodiscard]] Place reachable_end() const { return reachable_end_; }

 private:
  Column<NodeIndex> nodes_;
  Column<Place> places_, parents_, ends_;
  Place reachable_end_ = 0;
};

// A weight for each node, summed over what each one dominates.
class RetainedSums {
 public:
  RetainedSums(const DominatorTree& tree, const auto& weight_of_node) : tree_(tree) {
    before_.push_back(0);
    for (DominatorTree::Place place = 0; place < tree.size(); ++place) {
      before_.push_back(before_.back() + weight_of_node(tree.node_at(place)));
    }
  }

  [[nodiscard]] std::int64_t between(DominatorTree::Place begin, DominatorTree::Place end) const {
    return before_[end] - before_[begin];
  }
  [[nodiscard]] std::int64_t own(DominatorTree::Place place) const { return between(place, place + 1); }
  [[nodiscard]] std::int64_t retained(DominatorTree::Place place) const { return between(place, tree_.end_of(place)); }

 private:
  const DominatorTree& tree_;
  Column<std::int64_t> before_;
};

}  // namespace tally::tool
