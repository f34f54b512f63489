// The trees that are cut down from whole ones, and listings. inverted_tree.cpp has the others.
#include "analysis/bounded_tree.h"

#include <algorithm>
#include <cstdlib>

#include "analysis/growing_tree.h"

namespace tally::tool {
namespace {

// A whole tree, with costs on some of its nodes. Node 0 is the root, and parents come before their children.
class Hierarchy {
 public:
  void add(auto parent, auto subject) {
    nodes_.push_back({static_cast<std::uint32_t>(parent), static_cast<std::uint32_t>(subject)});
  }
  // After the last `add`. What is charged to the root goes to one more child of it.
  void charge(auto node, const Costs& costs) {
    charges_.push_back({index_of(node) != 0 ? index_of(node) : nodes_.size(), &costs});
  }

  std::vector<Branch> cut(const TreeBounds& bounds) && {
    add(0, 0);
    GrowingTree tree;
    Column<std::uint32_t> branch_of(nodes_.size());
    for (const std::uint32_t node : heaviest(bounds)) {
      const auto [parent, subject] = nodes_[node];
      if (node == 0 || (parent != 0 && branch_of[parent] == 0)) continue;
      if (tree.branches[branch_of[parent]].depth < bounds.most_depth)
        branch_of[node] = tree.add(branch_of[parent], subject);
    }
    for (std::size_t node = 1; node < nodes_.size(); ++node) {
      if (branch_of[node] != 0) continue;
      const std::uint32_t above = branch_of[nodes_[node].parent];
      branch_of[node] = tree.branches[above].folded != 0 ? above : tree.add_small(above);
    }
    std::vector<Branch> branches = std::move(tree.branches);
    for (const auto& [node, costs] : charges_) branches[branch_of[node]].costs += *costs;
    for (std::size_t index = branches.size(); --index != 0;)
      branches[branches[index].parent].costs += branches[index].costs;
    return branches;
  }

 private:
  struct Node {
    std::uint32_t parent, subject;
  };
  struct Charge {
    std::size_t node;
    const Costs* costs;
  };

  // No node weighs more than its parent, and a tie puts the parent first.
  [[nodiscard]] std::vector<std::uint32_t> heaviest(const TreeBounds& bounds) const {
    Column<double> weights(nodes_.size());
    Column<std::int64_t> sums(nodes_.size());
    for (const CostKind* kind : bounds.kinds) {
      std::ranges::fill(sums, 0);
      for (const auto& [node, costs] : charges_) sums[node] += std::abs(kind->of(*costs));
      for (std::size_t node = sums.size(); --node != 0;) sums[nodes_[node].parent] += sums[node];
      for (std::size_t node = 0; node < sums.size(); ++node)
        weights[node] = std::max(weights[node], share(sums[node], sums[0]));
    }
    std::vector<std::uint32_t> nodes;
    std::vector<std::int64_t> amounts;
    for (std::size_t node = 0; node < weights.size(); ++node) {
      if (weights[node] == 0 || weights[node] < bounds.least_share) continue;
      nodes.push_back(node);
      amounts.push_back(static_cast<std::int64_t>(weights[node] * 0x1p62));
    }
    std::vector<std::uint32_t> order = largest(amounts, bounds.most_branches);
    for (std::uint32_t& index : order) index = nodes[index];
    return order;
  }

  Column<Node> nodes_;
  Column<Charge> charges_;
};

}  // namespace

std::vector<Branch> callee_tree(const Breakdown& breakdown, const TreeBounds& bounds) {
  Hierarchy calls;
  for (const CallTree::Node& node : breakdown.tree().nodes()) calls.add(node.parent, node.place);
  for (const StackCosts& stack : breakdown.stacks()) calls.charge(stack.node, stack.costs);
  return std::move(calls).cut(bounds);
}

std::vector<Branch> owner_tree(const Profile& profile, const TreeBounds& bounds) {
  const Trace& trace = profile.trace;
  Hierarchy owners;
  for (const OwnerId owner : trace.owners.ids()) owners.add(trace.owners[owner].parent, owner);
  for (const OriginId origin : profile.costs.ids()) owners.charge(trace.origins[origin].owner, profile.costs[origin]);
  return std::move(owners).cut(bounds);
}

std::vector<std::vector<std::uint32_t>> children_by_cost(const std::vector<Branch>& tree, const CostKind& cost) {
  std::vector<std::vector<std::uint32_t>> children(tree.size());
  for (const std::uint32_t index : largest(tree, cost, tree.size())) {
    if (index != 0) children[tree[index].parent].push_back(index);
  }
  return children;
}

std::vector<Branch> outline(const std::vector<Branch>& tree, const CostKind& cost) {
  std::vector<std::vector<std::uint32_t>> children = children_by_cost(tree, cost);
  std::vector<Branch> lines;
  for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
    const std::uint32_t index = pending.back();
    pending.pop_back();
    if (index != 0) --lines.emplace_back(tree[index]).depth;
    std::vector<std::uint32_t>& shown = children[index];
    std::erase_if(shown, [&](std::uint32_t child) { return tree[child].folded != 0; });
    pending.insert(pending.end(), shown.rbegin(), shown.rend());
  }
  return lines;
}

}  // namespace tally::tool
