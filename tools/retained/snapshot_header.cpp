#include "retained/snapshot_header.h"

#include <fmt/core.h>

#include <algorithm>

#include "retained/snapshot_reader.h"

namespace tally::tool {
namespace {

std::vector<std::string> read_names(JsonScanner& json) {
  std::vector<std::string> names;
  json.array([&] {
    if (names.size() == SnapshotLimits::kNamesInAList) json.refuse("a list has more than 64 names");
    names.emplace_back(json.string());
  });
  return names;
}

// Each field has an entry, and only that of "type" is a list.
std::vector<std::string> read_kinds(JsonScanner& json) {
  std::vector<std::string> kinds;
  json.array([&] {
    if (json.peek() != '[' || !kinds.empty()) return json.skip();
    kinds = read_names(json);
  });
  return kinds;
}

void read_meta(JsonScanner& json, SnapshotHeader& header) {
  json.object([&](const std::string& key) {
    SnapshotHeader::Rows& rows = key.starts_with("node") ? header.nodes : header.edges;
    if (key == "node_fields" || key == "edge_fields") {
      rows.fields = read_names(json);
    } else if (key == "node_types" || key == "edge_types") {
      rows.kinds = read_kinds(json);
    } else {
      json.skip();
    }
  });
}

HeapGraph::Origin read_origin(JsonScanner& json) {
  HeapGraph::Origin origin;
  json.object([&](const std::string& key) {
    if (key == "run" || key == "cause") {
      (key == "run" ? origin.run : origin.cause) = json.string();
    } else if (key == "number") {
      origin.number = json.number();
    } else if (key == "keeps_ids") {
      origin.keeps_ids = json.boolean();
    } else {
      json.skip();
    }
  });
  return origin;
}

}  // namespace

SnapshotHeader::SnapshotHeader(JsonScanner& json) {
  json.object([&](const std::string& key) {
    if (key == "meta") {
      read_meta(json, *this);
    } else if (key == "node_count" || key == "edge_count") {
      (key == "node_count" ? nodes : edges).count = json.number();
    } else if (key == "tally") {
      origin = read_origin(json);
    } else if (key != "root_index") {
      json.skip();
    } else if (json.number() != 0) {
      json.refuse("the root is not the first node");
    }
  });
  if (nodes.count == 0) json.refuse("node_count is missing or 0");
  if (nodes.count > SnapshotLimits::kNodes) json.refuse("node_count is above the limit of 2^31 - 1");
  if (edges.count > SnapshotLimits::kEdges) json.refuse("edge_count is above the limit of 2^32 - 2");

  const auto place_of = [&](const Rows& rows, std::string_view field) -> std::size_t {
    const auto found = std::find(rows.fields.begin(), rows.fields.end(), field);
    if (found == rows.fields.end()) {
      json.refuse(fmt::format("{}_fields lacks \"{}\"", &rows == &nodes ? "node" : "edge", field));
    }
    return found - rows.fields.begin();
  };
  node_kind = place_of(nodes, "type");
  node_name = place_of(nodes, "name");
  node_id = place_of(nodes, "id");
  node_size = place_of(nodes, "self_size");
  node_edges = place_of(nodes, "edge_count");
  edge_kind = place_of(edges, "type");
  edge_name = place_of(edges, "name_or_index");
  edge_target = place_of(edges, "to_node");
}

}  // namespace tally::tool
