#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>

#include "stats/graph/graph.h"

namespace tally::test {

// "a 10/4, b 6/6": the size and the effective size of each node within `top`, or of all.
inline std::string sizes_in(const graph::Graph& whole, std::string_view top = "") {
  std::string text;
  for (const graph::Node& node : whole.nodes().subspan(1)) {
    if (!top.empty() && !graph::is_within(node.name, top)) continue;
    text += fmt::format("{}{} {}/{}", text.empty() ? "" : ", ", node.name, node.size, node.effective);
  }
  return text;
}

inline std::string problems_in(const graph::Graph& whole) {
  std::string text;
  for (const std::string& line : whole.problems().lines()) text += (text.empty() ? "" : "\n") + line;
  return text;
}

inline const graph::Node& node_in(const graph::Graph& whole, std::string_view name) {
  const graph::Node* node = whole.find(name);
  if (node == nullptr) throw std::runtime_error("no node " + std::string(name));
  return *node;
}

inline std::uint64_t figure_of(const graph::Node& node, std::string_view name = graph::kObjectCount) {
  const graph::Figure* figure = node.figure(name);
  if (figure == nullptr) throw std::runtime_error("no entry " + std::string(name));
  return figure->number;
}

inline bool has_text(std::string_view text, std::string_view part) { return text.contains(part); }

}  // namespace tally::test
