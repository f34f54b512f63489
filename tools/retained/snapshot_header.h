#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "retained/heap_graph.h"
#include "retained/json_scanner.h"

namespace tally::tool {

// The file's first member, "snapshot". Versions of V8 differ in their fields, so it says where each one is.
struct SnapshotHeader {
  struct Rows {
    std::uint64_t count = 0;
    std::vector<std::string> fields;
    std::vector<std::string> kinds;  // What the values of the field "type" mean.
  };

  explicit SnapshotHeader(JsonScanner& json);

  Rows nodes, edges;
  std::size_t node_kind = 0, node_name = 0, node_id = 0, node_size = 0, node_edges = 0;
  std::size_t edge_kind = 0, edge_name = 0, edge_target = 0;
  std::optional<HeapGraph::Origin> origin;
};

}  // namespace tally::tool
