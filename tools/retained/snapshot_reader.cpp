#include "retained/snapshot_reader.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/errors.h"
#include "retained/snapshot_header.h"

namespace tally::tool {
namespace {

constexpr std::size_t kBatchRows = 256;

EdgeKind edge_kind_named(std::string_view name) {
  if (name == "element" || name == "hidden") return EdgeKind::kIndexed;
  return name == "weak" ? EdgeKind::kWeak : name == "shortcut" ? EdgeKind::kShortcut : EdgeKind::kNamed;
}

class SnapshotReader {
 public:
  explicit SnapshotReader(InputFile& input) : file_(input.path()), json_(input) {}

  HeapGraph read() && {
    if (json_.is_at_end()) fail("{} is empty: the run may have ended before its snapshot was written", file_);
    if (json_.peek() != '{') json_.refuse("this is not a heap snapshot, which starts with '{'");
    json_.object([&](const std::string& key) {
      json_.enter(key);
      read_member(key);
      json_.enter("");
    });
    if (!json_.is_at_end()) json_.refuse("there is more after the snapshot's end");
    for (std::size_t part = 0; part < kParts.size(); ++part) {
      if (!has_read_[part]) fail("{} is not a heap snapshot: it lacks \"{}\"", file_, kParts[part]);
    }
    check_names();
    find_types();
    graph_.origin = header_->origin;
    return std::move(graph_);
  }

 private:
  static constexpr std::array<std::string_view, 4> kParts = {"snapshot", "nodes", "edges", "strings"};

  void read_member(const std::string& key) {
    const auto* part = std::find(kParts.begin(), kParts.end(), key);
    if (part == kParts.end()) return json_.skip();
    if (std::exchange(has_read_[part - kParts.begin()], true)) json_.refuse("a member is there twice");
    if (key == "strings") return read_strings();
    if (key == "snapshot") {
      header_.emplace(json_);
    } else if (!header_) {
      json_.refuse("the header, \"snapshot\", must come first");
    } else if (key == "nodes") {
      read_nodes(*header_);
    } else {
      read_edges(*header_);
    }
  }

  // Calls `take(number, row)` for exactly as many as the header says.
  void read_rows(const SnapshotHeader::Rows& rows, std::string_view noun, const auto& take) {
    const std::size_t width = rows.fields.size();
    std::vector<std::uint64_t> batch(width * kBatchRows);
    std::size_t count = 0;
    json_.numbers(batch, [&](std::span<const std::uint64_t> numbers) {
      const std::size_t end = count + numbers.size() / width;
      if (end > rows.count) json_.refuse(fmt::format("there are more {}s than the header's {}", noun, rows.count));
      if (numbers.size() % width != 0) json_.refuse(fmt::format("{} {} lacks some of its fields", noun, end));
      for (const std::uint64_t* row = numbers.data(); count < end; row += width) take(count++, row);
    });
    if (count < rows.count)
      json_.refuse(fmt::format("there are {} {}s, and the header says {}", count, noun, rows.count));
  }

  [[noreturn, gnu::cold]] void refuse_row(std::string_view noun, std::size_t number, std::string_view field,
                                          std::uint64_t value, std::string_view problem) const {
    fail("{}: {} {} has the {} {}, which {}", file_, noun, number, field, value, problem);
  }

  void read_nodes(const SnapshotHeader& header) {
    HeapGraph& graph = graph_;
    std::uint64_t bytes = 0;
    std::uint64_t edges = 0;
    const auto take = [&](std::size_t node, const std::uint64_t* row) {
      const auto field = [&](std::size_t place, std::uint64_t end, std::string_view problem) {
        if (row[place] >= end) refuse_row("node", node, header.nodes.fields[place], row[place], problem);
        return row[place];
      };
      graph.node_kinds.push_back(field(header.node_kind, header.nodes.kinds.size(), "the header does not list"));
      graph.names.push_back(field(header.node_name, UINT32_MAX, "is past the last string"));
      graph.ids.push_back(field(header.node_id, std::uint64_t{1} << 32, "does not fit in 32 bits"));
      bytes += field(header.node_size, SnapshotLimits::kTotalBytes - bytes, "takes the total to 2^60 bytes");
      graph.sizes.push_back(static_cast<std::int64_t>(row[header.node_size]));
      graph.first_edges.push_back(edges);
      edges += field(header.node_edges, header.edges.count - edges + 1, "goes past the header's count of edges");
    };
    read_rows(header.nodes, "node", take);
    graph.first_edges.push_back(edges);
    if (edges < header.edges.count) {
      json_.refuse(fmt::format("the nodes have {} edges, and the header says {}", edges, header.edges.count));
    }
  }

  void read_edges(const SnapshotHeader& header) {
    HeapGraph& graph = graph_;
    std::vector<EdgeKind> kinds;
    std::transform(header.edges.kinds.begin(), header.edges.kinds.end(), std::back_inserter(kinds), edge_kind_named);
    const std::uint64_t node_width = header.nodes.fields.size();
    const auto take = [&](std::size_t edge, const std::uint64_t* row) {
      const std::uint64_t kind = row[header.edge_kind];
      const std::uint64_t name = row[header.edge_name];
      const std::uint64_t target = row[header.edge_target];
      if (kind >= kinds.size()) refuse_row("edge", edge, "type", kind, "the header does not list");
      if (name > UINT32_MAX) refuse_row("edge", edge, "name_or_index", name, "does not fit in 32 bits");
      if (target % node_width != 0 || target / node_width >= header.nodes.count) {
        refuse_row("edge", edge, "to_node", target, "is not the start of a node");
      }
      graph.edge_kinds.push_back(kinds[kind]);
      graph.edge_names.push_back(name);
      graph.targets.push_back(target / node_width);
    };
    read_rows(header.edges, "edge", take);
  }

  void read_strings() {
    graph_.string_starts.push_back(0);
    json_.array([&] {
      graph_.letters.append(json_.string());
      graph_.string_starts.push_back(graph_.letters.size());
    });
  }

  void check_names() const {
    const std::size_t strings = graph_.string_starts.size() - 1;
    for (std::size_t node = 0; node < graph_.names.size(); ++node) {
      if (graph_.names[node] >= strings)
        refuse_row("node", node, "name", graph_.names[node], "is past the last string");
    }
    for (std::size_t edge = 0; edge < graph_.edge_names.size(); ++edge) {
      if (graph_.edge_names[edge] >= strings && graph_.edge_kinds[edge] != EdgeKind::kIndexed) {
        refuse_row("edge", edge, "name", graph_.edge_names[edge], "is past the last string");
      }
    }
  }

  // As in DevTools: an object goes by its class, and anything else by its kind, in brackets.
  void find_types() {
    tsl::robin_map<std::string, TypeIndex> types;
    const auto type_named = [&](std::string name) {
      const auto [entry, is_new] = types.emplace(std::move(name), graph_.type_names.size());
      if (is_new) graph_.type_names.push_back(entry->first);
      return entry->second;
    };
    for (const std::string& name : header_->nodes.kinds) {
      graph_.kinds.push_back(
          {name, name == "object" || name == "native", name == "synthetic", type_named('(' + name + ')')});
    }
    constexpr TypeIndex kUnknown = UINT32_MAX;
    graph_.types_by_name.resize(graph_.string_starts.size() - 1, kUnknown);
    for (NodeIndex node = 0; node < graph_.node_count(); ++node) {
      if (graph_.type_of(node) != kUnknown) continue;
      graph_.types_by_name[graph_.names[node]] = type_named(std::string(graph_.string(graph_.names[node])));
    }
  }

  std::string file_;
  JsonScanner json_;
  std::optional<SnapshotHeader> header_;
  std::array<bool, kParts.size()> has_read_{};
  HeapGraph graph_;
};

}  // namespace

HeapGraph read_snapshot(InputFile&& input) {
  HeapGraph graph = SnapshotReader(input).read();
  if (input.is_cut()) fail("{}: the compressed data is cut short, after the snapshot's end", input.path());
  return graph;
}

}  // namespace tally::tool
