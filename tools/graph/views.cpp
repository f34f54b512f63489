#include "graph/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "io/terminal.h"
#include "stats/text.h"

namespace tally::tool {
namespace {

std::string processes_text(const Moment& moment, std::string_view lead) {
  std::string text;
  for (const Moment::Process& process : moment.processes()) {
    text += fmt::format("{}{}: process {}{}{}, {}, at {}\n", lead, plain(process.file), process.label,
                        process.program.empty() ? "" : " of ", process.program, tally_detail_name(process.dump.detail),
                        human_time(moment.since_origin(process.dump.time_ns)));
  }
  return text;
}

void put_processes(JsonText& json, const Moment& moment) {
  json.array([&] {
    for (const Moment::Process& process : moment.processes()) {
      json.object([&] {
        json.key("name").value(process.label);
        json.key("pid").value(process.dump.pid);
        json.key("program").value(process.program);
        json.key("file").value(process.file);
        json.key("detail").value(tally_detail_name(process.dump.detail));
        json.key("time_ns").value(moment.since_origin(process.dump.time_ns));
      });
    }
  });
}

std::string json_line(std::string_view format, bool is_complete, const std::function<void(JsonText&)>& put_rest) {
  std::string line;
  JsonText json(line);
  json.object([&] {
    json.key("format").value(format);
    json.key("version").value(1);
    json.key("complete").value(is_complete);
    put_rest(json);
  });
  return line += '\n';
}

// Sizes are at most `graph::kMostBytes`. Sums over processes, and counts, are held to that too, so differences fit.
struct NodeAmounts {
  std::int64_t size = 0, effective = 0, objects = 0;

  void add(std::uint64_t more_size, std::uint64_t more_effective, std::uint64_t more_objects) {
    const auto raise = [](std::int64_t& sum, std::uint64_t more) { sum += std::min(more, graph::kMostBytes - sum); };
    raise(size, more_size);
    raise(effective, more_effective);
    raise(objects, more_objects);
  }
  bool operator==(const NodeAmounts&) const = default;
};

struct NodeChange {
  std::string name;
  NodeAmounts before, after;
  bool is_shown = false;

  [[nodiscard]] NodeAmounts change() const {
    return {after.size - before.size, after.effective - before.effective, after.objects - before.objects};
  }
};

struct GraphChanges {
  NodeChange total{"total"};
  std::vector<NodeChange> nodes;  // Largest change first.
  std::vector<std::string> problems;
};

void add_side(GraphChanges& changes, std::map<std::string, NodeChange>& by_name, const Moment& moment,
              NodeAmounts NodeChange::*side) {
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

constexpr std::string_view kChangeRow = "{:>10}{:>10}{:>11}{:>11}{:>13}  {}\n";

std::string change_row(const NodeChange& node) {
  const auto cell = [](std::int64_t amount, std::string (*text_of)(std::int64_t), const char* plus) {
    return amount == 0 ? "-" : (amount > 0 ? plus : "") + text_of(amount);
  };
  const NodeAmounts change = node.change();
  return fmt::format(kChangeRow, cell(node.before.size, bytes_text, ""), cell(node.after.size, bytes_text, ""),
                     cell(change.size, bytes_text, "+"), cell(change.effective, bytes_text, "+"),
                     cell(change.objects, count_text, "+"), node.name);
}

void put_amounts(JsonText& json, const NodeAmounts& amounts) {
  json.object([&] {
    json.key("size_bytes").value(amounts.size);
    json.key("effective_bytes").value(amounts.effective);
    json.key("objects").value(amounts.objects);
  });
}

}  // namespace

std::string graph_text(const Moment& moment, const graph::Graph& merged, graph::TreeBounds bounds) {
  return processes_text(moment, "") + '\n' + render_tree(merged, bounds);
}

std::string graph_json(const Moment& moment, const graph::Graph& merged) {
  return json_line("tally-graph", moment.gaps().empty(), [&](JsonText& json) {
    json.key("detail").value(tally_detail_name(moment.least_detail()));
    put_processes(json.key("processes"), moment);
    put_graph(json, merged);
  });
}

std::string graph_changes_text(const Moment& base, const Moment& now, graph::TreeBounds bounds) {
  GraphChanges changes = changes_between(base, now);
  std::erase_if(changes.nodes, [&](const NodeChange& node) {
    return static_cast<std::size_t>(std::ranges::count(node.name, '/')) >= bounds.depth;
  });
  std::string text = processes_text(base, "base: ") + processes_text(now, "new:  ") + '\n' +
                     fmt::format(kChangeRow, "base", "new", "change", "effective", "objects", "node");
  const std::size_t shown = std::min(changes.nodes.size(), bounds.children);
  for (const NodeChange& node : std::span(changes.nodes).first(shown)) text += change_row(node);
  if (const std::size_t more = changes.nodes.size() - shown; more != 0) {
    text += fmt::format(kChangeRow, "", "", "", "", "", fmt::format("({} more)", human_count(more)));
  }
  text += change_row(changes.total);
  for (const std::string& problem : changes.problems) text += fmt::format("problem: {}\n", problem);
  return text;
}

std::string graph_changes_json(const Moment& base, const Moment& now) {
  const GraphChanges changes = changes_between(base, now);
  return json_line("tally-graph-changes", base.gaps().empty() && now.gaps().empty(), [&](JsonText& json) {
    put_processes(json.key("base_processes"), base);
    put_processes(json.key("processes"), now);
    json.key("base_total_bytes").value(changes.total.before.size);
    json.key("total_bytes").value(changes.total.after.size);
    json.key("nodes").array([&] {
      for (const NodeChange& node : changes.nodes) {
        json.object([&] {
          json.key("name").value(node.name);
          put_amounts(json.key("base"), node.before);
          put_amounts(json.key("new"), node.after);
          put_amounts(json.key("change"), node.change());
        });
      }
    });
    json.key("problems").array([&] {
      for (const std::string& problem : changes.problems) json.value(problem);
    });
  });
}

std::string snapshot_list_text(const Moment& moment, std::span<const ListedSnapshot> snapshots) {
  constexpr std::string_view kListRow = "{:>12}{:>10}{:>12}{:>9}{:>10}\n";
  std::string text = fmt::format(kListRow, "time", "process", "detail", "nodes", "total");
  for (const ListedSnapshot& snapshot : snapshots) {
    // Rounded up, so that `--at` with this time gives this snapshot.
    const std::uint64_t milliseconds = (moment.since_origin(snapshot.time_ns) + 999'999) / 1'000'000;
    text +=
        fmt::format(kListRow, fmt::format("{}.{:03}s", milliseconds / 1000, milliseconds % 1000), snapshot.pid,
                    tally_detail_name(snapshot.detail), human_count(snapshot.nodes), human_bytes(snapshot.total_bytes));
  }
  return text;
}

std::string snapshot_list_json(const Moment& moment, std::span<const ListedSnapshot> snapshots) {
  return json_line("tally-graph-list", moment.gaps().empty(), [&](JsonText& json) {
    json.key("snapshots").array([&] {
      for (const ListedSnapshot& snapshot : snapshots) {
        json.object([&] {
          json.key("time_ns").value(moment.since_origin(snapshot.time_ns));
          json.key("pid").value(snapshot.pid);
          json.key("detail").value(tally_detail_name(snapshot.detail));
          json.key("nodes").value(snapshot.nodes);
          json.key("total_bytes").value(snapshot.total_bytes);
        });
      }
    });
  });
}

}  // namespace tally::tool
