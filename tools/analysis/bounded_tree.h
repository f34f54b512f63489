// Trees of costs, of bounded size. The heaviest branches are kept and the others are summed, so that no cost is lost.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/breakdown.h"

namespace tally::tool {

// A branch's weight is its largest share of any of `kinds`. In a diff, which has one kind, a branch whose stacks cancel
// out still matters: so shares are of the sums of magnitudes.
struct TreeBounds {
  std::vector<const CostKind*> kinds;
  double least_share = 0;
  std::size_t most_branches = SIZE_MAX;  // Besides those that stand for the rest.
  std::uint64_t most_depth = UINT64_MAX;
  std::size_t most_children = SIZE_MAX;  // Of a branch that leads to callers: the largest by the first kind.
};

// A tree is a list of these. The root comes first, and each branch after its parent.
struct Branch {
  std::uint32_t parent = 0;
  std::uint32_t subject = 0;  // A PlaceId, or in a tree of owners an OwnerId.
  std::uint32_t depth = 0;    // The root's is 0.
  std::uint32_t folded = 0;   // If not zero, it has no subject, and stands for this many small branches of its parent.
  Costs costs;                // With those of its children.

  [[nodiscard]] PlaceId place() const { return static_cast<PlaceId>(subject); }
  [[nodiscard]] OwnerId owner() const { return static_cast<OwnerId>(subject); }
};

// In every tree, the blocks that have no stack or no owner make a branch of their own, whose subject is 0.

// From the outermost callers to the allocations.
[[nodiscard]] std::vector<Branch> callee_tree(const Breakdown& breakdown, const TreeBounds& bounds);
[[nodiscard]] std::vector<Branch> owner_tree(const Profile& profile, const TreeBounds& bounds);

// From the innermost places to their callers.
[[nodiscard]] std::vector<Branch> caller_tree(const Breakdown& breakdown, const TreeBounds& bounds);

struct ChargedStack {
  StackId stack;
  const Costs* costs;
};

[[nodiscard]] std::vector<ChargedStack> charged_stacks(const Profile& profile);

// From the sites of one trace to their callers. It needs no merged stacks.
[[nodiscard]] std::vector<Branch> site_tree(const Table<PlaceId, Place>& places, const StackWalker& walker,
                                            std::span<const ChargedStack> stacks, const TreeBounds& bounds);

// The lines of a listing: each branch is followed by its children, largest first. The root and
// the folded branches are left out, and the first level has depth 0.
[[nodiscard]] std::vector<Branch> outline(const std::vector<Branch>& tree, const CostKind& cost);

// The indexes of each branch's children, largest first.
[[nodiscard]] std::vector<std::vector<std::uint32_t>> children_by_cost(const std::vector<Branch>& tree,
                                                                       const CostKind& cost);

}  // namespace tally::tool
