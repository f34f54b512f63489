// What `tally graph` prints.
#pragma once

#include <string>

#include "graph/moment.h"
#include "stats/graph/render.h"

namespace tally::tool {

// `merged` is from the moment's `merge`.
[[nodiscard]] std::string graph_text(const Moment& moment, const graph::Graph& merged, graph::TreeBounds bounds);
[[nodiscard]] std::string graph_json(const Moment& moment, const graph::Graph& merged);

// The text has the `bounds.children` largest changes.
[[nodiscard]] std::string graph_changes_text(const Moment& base, const Moment& now, graph::TreeBounds bounds);
[[nodiscard]] std::string graph_changes_json(const Moment& base, const Moment& now);

struct ListedSnapshot {
  std::uint64_t time_ns;
  std::uint32_t pid;
  tally_detail detail;
  std::uint64_t total_bytes;
  std::size_t nodes;
};

[[nodiscard]] std::string snapshot_list_text(const Moment& moment, std::span<const ListedSnapshot> snapshots);
[[nodiscard]] std::string snapshot_list_json(const Moment& moment, std::span<const ListedSnapshot> snapshots);

}  // namespace tally::tool
