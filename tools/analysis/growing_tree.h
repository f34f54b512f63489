// What the two ways of building a bounded tree share.
#pragma once

#include "analysis/bounded_tree.h"

namespace tally::tool {

[[nodiscard]] inline double share(std::int64_t part, std::int64_t whole) {
  return part > 0 && whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

class GrowingTree {
 public:
  // Both give the index of the branch.
  std::uint32_t add(std::uint32_t parent, std::uint32_t subject) {
    branches.push_back({parent, subject, branches[parent].depth + 1});
    return branches.size() - 1;
  }
  // A parent has one branch for all its small children.
  std::uint32_t add_small(std::uint32_t parent) {
    std::uint32_t& fold = folds_.grow_to(parent);
    if (fold == 0) fold = add(parent, 0);
    ++branches[fold].folded;
    return fold;
  }

  std::vector<Branch> branches{1};

 private:
  Table<std::uint32_t, std::uint32_t> folds_;
};

}  // namespace tally::tool
