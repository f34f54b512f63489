#include "stats/graph/space_nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "mem/space_kinds.h"

namespace tally::graph {
namespace {

using Nodes = std::vector<Outline::Node>;
// A VM may give several types one name, and they then share a node.
using CountsByName = std::map<std::string, Count>;

std::string name_part(std::string_view type_name) {
  constexpr std::size_t kMostPartBytes = 200;
  std::string part;
  for (const char letter : escaped(type_name, kMostPartBytes)) {
    letter == '/' ? part += "\\x2f" : part += letter;
  }
  return problem_with_name(part) == nullptr ? part : fmt::format("({})", part);
}

// The rest shows as <unspecified>. A heap may have more types than a graph has room for.
std::vector<std::pair<std::string, Count>> largest_of(const CountsByName& counts) {
  constexpr std::size_t kMostNames = 10'000;
  std::vector<std::pair<std::string, Count>> largest(counts.begin(), counts.end());
  if (largest.size() > kMostNames) {
    std::ranges::nth_element(largest, largest.begin() + kMostNames, {},
                             [](const auto& named) { return ~named.second.bytes; });
    largest.resize(kMostNames);
  }
  return largest;
}

Outline::Node& add_counted(Nodes& nodes, std::string name, Count count) {
  Outline::Node& node = nodes.emplace_back(Outline::Node{.name = std::move(name), .size = count.bytes});
  node.entries.reserve(3);
  node.entries.push_back({std::string(kObjectCount), Unit::kCount, count.objects});
  return node;
}

Count footprint_of(const tally_space_stats& usage) { return {usage.footprint_bytes, usage.footprint_objects}; }

void add_usage(Nodes& nodes, std::string name, const tally_space_stats& usage, tally_detail detail) {
  Outline::Node& node = add_counted(nodes, std::move(name), footprint_of(usage));
  node.entries.push_back({"committed", Unit::kBytes, usage.committed_bytes});
  if (detail >= TALLY_DETAIL_LIGHT) node.entries.push_back({"allocated", Unit::kBytes, usage.allocated_bytes});
}

// An object's type is counted when it first survives, so only the old ones are known by type.
void add_generations(Nodes& nodes, tally_space space, Count footprint, std::span<const KeptOfType> types,
                     tally_detail detail) {
  const std::string top = name_of_space(space);
  Count old;
  CountsByName by_name;
  for (const KeptOfType& type : types) {
    const Count kept = type.kept[space];
    old += kept;
    if (detail == TALLY_DETAIL_DETAILED && kept.objects != 0) by_name[name_part(type.name)] += kept;
  }
  if (footprint.objects == 0) return;
  add_counted(nodes, top + "/young", footprint - old);
  add_counted(nodes, top + "/old", old);
  for (const auto& [name, kept] : largest_of(by_name)) add_counted(nodes, fmt::format("{}/old/{}", top, name), kept);
}

// A free names no label, so these have no size.
void add_labels(Nodes& nodes, tally_space space, std::span<const tally_label_stats> labels) {
  CountsByName by_name;
  for (const tally_label_stats& label : labels) {
    if (label.space == space && label.allocated_bytes != 0)
      by_name[name_part(label.name)].bytes += label.allocated_bytes;
  }
  for (const auto& [name, allocated] : largest_of(by_name)) {
    nodes.push_back({.name = fmt::format("{}/{}", name_of_space(space), name),
                     .entries = {{"allocated", Unit::kBytes, allocated.bytes}}});
  }
}

}  // namespace

std::string name_of_space(tally_space space) { return std::string(kOwnTop) + '/' + tally_space_name(space); }

std::optional<tally_space> space_holding(std::string_view name) {
  if (!is_within(name, kOwnTop) || name == kOwnTop) return std::nullopt;
  name.remove_prefix(kOwnTop.size() + 1);
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    if (const auto space = static_cast<tally_space>(index); is_within(name, tally_space_name(space))) return space;
  }
  return std::nullopt;
}

Nodes space_nodes(tally_detail detail, const tally_stats& stats, std::span<const KeptOfType> types,
                  std::span<const tally_label_stats> labels) {
  Nodes nodes;
  nodes.reserve(TALLY_SPACE_COUNT + 1);
  add_usage(nodes, std::string(kOwnTop), stats.total, detail);
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    const auto space = static_cast<tally_space>(index);
    add_usage(nodes, name_of_space(space), stats.spaces[space], detail);
    if (detail >= TALLY_DETAIL_LIGHT && is_collected_space(space)) {
      add_generations(nodes, space, footprint_of(stats.spaces[space]), types, detail);
    }
    add_labels(nodes, space, labels);
  }
  return nodes;
}

}  // namespace tally::graph
