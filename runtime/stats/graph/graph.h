// A memory graph with its sizes worked out. The runtime's reports and the `tally` command both get theirs from here.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "stats/graph/outline.h"

namespace tally::graph {

using Index = std::uint32_t;
// The root has no name. Nothing owns it, so as a target it means none.
inline constexpr Index kRoot = 0;

struct Figure {
  const Entry* entry;    // For its name, unit and text.
  std::uint64_t number;  // In place of the entry's.
  bool is_total;         // Added up from the descendants.
};

// Nodes lie in the order of `comes_before`, so a node's descendants follow it, up to its `end`.
struct Node {
  std::string_view name;
  Index parent = kRoot, end = 0;
  Index target = kRoot;
  std::uint32_t importance = 0;
  Index holder = kRoot;  // The nearest node that owns something: this one or an ancestor. Otherwise the root.
  bool has_declared_size = false;

  // Each byte is in the effective size of one node and its ancestors, so the root's two sizes are equal.
  std::uint64_t size = 0, effective = 0;
  // The part of those that is in no child. In a node that has children, it is shown as <unspecified>.
  std::uint64_t rest_size = 0, rest_effective = 0;
  std::vector<Figure> figures{};

  [[nodiscard]] const Figure* figure(std::string_view entry_name) const noexcept;
};

class Graph {
 public:
  // Implies ancestors, merges shared nodes, drops weak ones, and computes sizes. What is wrong is mended or left out,
  // and listed in `problems`. The time is linear in the nodes times their depth, after a sort. Throws bad_alloc.
  explicit Graph(Outline outline);
  Graph(Graph&&) noexcept = default;  // The nodes point into the outline, so there is no copying.

  [[nodiscard]] std::span<const Node> nodes() const noexcept { return nodes_; }
  [[nodiscard]] const Node& operator[](Index index) const noexcept { return nodes_[index]; }
  // Null if there is none.
  [[nodiscard]] const Node* find(std::string_view name) const noexcept;

  [[nodiscard]] const Outline& outline() const noexcept { return outline_; }
  [[nodiscard]] const Problems& problems() const noexcept { return problems_; }

 private:
  Outline outline_;
  std::vector<Node> nodes_;
  Problems problems_;
};

inline void for_each_child(std::span<const Node> nodes, Index parent, const auto& visit) {
  for (Index child = parent + 1; child < nodes[parent].end; child = nodes[child].end) visit(child);
}

// Calls `visit(ancestor)`, nearest first, for those that count the node's bytes, while it gives true. They stop below
// one that holds the target of the node's holder, since that one has the same bytes from there.
inline void for_each_counting_ancestor(std::span<const Node> nodes, Index index, const auto& visit) {
  const Index target = nodes[nodes[index].holder].target;
  while (index != kRoot) {
    index = nodes[index].parent;
    if ((target != kRoot && index <= target && target < nodes[index].end) || !visit(index)) return;
  }
}

// The owners of each node, as lists in the order of the nodes.
class Owners {
 public:
  explicit Owners(std::span<const Node> nodes) : first_(nodes.size(), kRoot), next_(nodes.size(), kRoot) {
    for (auto owner = static_cast<Index>(nodes.size()); --owner != kRoot;) {
      if (const Index target = nodes[owner].target; target != kRoot)
        next_[owner] = std::exchange(first_[target], owner);
    }
  }

  void for_each(Index target, const auto& visit) const {
    for (Index owner = first_[target]; owner != kRoot; owner = next_[owner]) visit(owner);
  }

 private:
  std::vector<Index> first_, next_;
};

}  // namespace tally::graph
