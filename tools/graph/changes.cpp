#include "graph/changes.h"

#include <fmt/core.h>

#include <cstdlib>
#include <map>

namespace tally::tool {
namespace {

void add_side(GraphChanges& changes, std::map<std::string, NodeChange>& by_name, const Moment& moment,
              NodeAmounts NodeChange::* side) {
  const graph::Graph merged = moment.merge();
  (changes.total.*side).add(merged[graph::kRoot].size, merged[graph::kRoot].effective, 0);
  for (graph::Index index = 1; index < merged.nodes().size(); ++index) {
    const graph::Node& node = merged[index];
    std::string_view name = node.name;
    if (moment.processes().size() > 1 && !graph::is_shared(name)) {
      if (node.parent == graph::kRoot) continue;
      name.remove_prefix(name.find('/') + 1);
    }
    const graph::Figure* objects = node.figure(graph::kObjectCount);
    NodeChange& whole = by_name[std::string(name)];
    (whole.*side).add(node.size, node.effective, objects != nullptr ? objects->number : 0);
    whole.is_shown = true;
    // A leaf is all unspecified, which matters if it has children on the other side.
    NodeChange& rest = by_name[fmt::format("{}/{}", name, graph::kUnspecified)];
    (rest.*side).add(node.rest_size, node.rest_effective, 0);
    rest.is_shown |= node.end != index + 1;
  }
  for (const std::string& line : merged.problems().lines()) {
    changes.problems.push_back(side == &NodeChange::before ? "in the base: " + line : line);
  }
}

}  // namespace

GraphChanges changes_between(const Moment& base, const Moment& now) {
  GraphChanges changes;
  std::map<std::string, NodeChange> by_name;
  add_side(changes, by_name, base, &NodeChange::before);
  add_side(changes, by_name, now, &NodeChange::after);
  for (auto& [name, node] : by_name) {
    if (node.is_shown && node.before != node.after) changes.nodes.push_back({name, node.before, node.after});
  }
  std::ranges::stable_sort(changes.nodes, std::greater(), [](const NodeChange& node) {
    return std::max(std::abs(node.change().size), std::abs(node.change().effective));
  });
  return changes;
}

}  // namespace tally::tool
