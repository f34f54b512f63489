#include "views/report.h"

#include <cstdlib>

namespace tally::tool {

Costs Report::difference(Costs Profile::* costs) const {
  Costs result = profile.*costs;
  if (base != nullptr) result += -(base->*costs);
  return result;
}

bool Report::is_estimate() const {
  return profile.trace.run.sample_bytes != 0 || (base != nullptr && base->trace.run.sample_bytes != 0);
}

bool Report::knows(const CostKind& cost) const {
  return is_known(cost, profile.trace.run) && (base == nullptr || is_known(cost, base->trace.run));
}

const CostKind& Report::leading_cost() const {
  if (!options.costs.empty()) return *options.costs.front();
  const Costs costs = difference(&Profile::selected);
  return cost_kind(costs.leaked != 0 && std::abs(costs.leaked) >= std::abs(costs.peak) / 10 ? "leaked" : "peak");
}

std::vector<Branch> Report::branches(const CostKind& cost) const {
  const bool is_top_down = options.tree == "top-down";
  const std::uint64_t usual_depth = is_top_down ? 64 : 8;
  const TreeBounds bounds{.kinds = {&cost},
                          .least_share = options.least_share,
                          .most_depth = options.depth != 0 ? options.depth : usual_depth,
                          .most_children = options.top != 0 ? options.top : SIZE_MAX};
  return outline(is_top_down ? callee_tree(breakdown, bounds) : caller_tree(breakdown, bounds), cost);
}

}  // namespace tally::tool
