// A heap snapshot in memory, by columns: 21 bytes a node and 9 an edge.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "memory/column.h"

namespace tally::tool {

// Places in a HeapGraph's columns.
using NodeIndex = std::uint32_t;
using EdgeIndex = std::uint32_t;
using TypeIndex = std::uint32_t;

enum class EdgeKind : std::uint8_t {
  kNamed,
  kIndexed,   // Its name is a number.
  kWeak,      // Named.
  kShortcut,  // Named. It repeats a longer path, unless it leaves the root.
};

struct HeapGraph {
  static constexpr NodeIndex kRoot = 0;

  // One of the file's kinds of node.
  struct Kind {
    std::string name;
    bool is_named_by_type = false;  // Otherwise its nodes' names are labels, and they share `type`.
    bool is_synthetic = false;      // A root or a group of them, and no object.
    TypeIndex type = 0;
  };

  // Only Tally's files have it.
  struct Origin {
    std::string run, cause;
    std::uint64_t number = 0;
    bool keeps_ids = false;
  };

  [[nodiscard]] NodeIndex node_count() const { return static_cast<NodeIndex>(ids.size()); }
  [[nodiscard]] std::string_view string(std::uint32_t index) const {
    return {letters.data() + string_starts[index], string_starts[index + 1] - string_starts[index]};
  }

  [[nodiscard]] bool is_object(NodeIndex node) const { return !kinds[node_kinds[node]].is_synthetic; }
  [[nodiscard]] TypeIndex type_of(NodeIndex node) const {
    const Kind& kind = kinds[node_kinds[node]];
    return kind.is_named_by_type ? types_by_name[names[node]] : kind.type;
  }
  [[nodiscard]] std::string_view label_of(NodeIndex node) const {
    return kinds[node_kinds[node]].is_named_by_type ? "" : string(names[node]);
  }

  // Whether that edge of `from` keeps its target alive.
  [[nodiscard]] bool retains(NodeIndex from, EdgeIndex edge) const {
    return edge_kinds[edge] < EdgeKind::kWeak || (edge_kinds[edge] == EdgeKind::kShortcut && from == kRoot);
  }

  // By node. There is at least the root.
  Column<std::uint8_t> node_kinds;
  Column<std::uint32_t> names, ids;
  Column<std::int64_t> sizes;     // Their sum cannot overflow.
  Column<EdgeIndex> first_edges;  // With one more at the end.

  // By edge.
  Column<EdgeKind> edge_kinds;
  Column<std::uint32_t> edge_names;
  Column<NodeIndex> targets;

  // By string.
  Column<char> letters;
  Column<std::size_t> string_starts;  // With one more at the end.
  Column<TypeIndex> types_by_name;

  std::vector<Kind> kinds;
  std::vector<std::string> type_names;  // All different.
  std::optional<Origin> origin;
};

}  // namespace tally::tool
