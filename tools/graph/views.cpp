#include "graph/views.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/changes.h"
#include "io/json_file.h"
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

void put_processes(JsonText& json, std::string_view name, const Moment& moment) {
  write_objects(json, name, moment.processes(), [&](const Moment::Process& process) {
    json.key("name").value(process.label);
    json.key("pid").value(process.dump.pid);
    json.key("program").value(process.program);
    json.key("file").value(process.file);
    json.key("detail").value(tally_detail_name(process.dump.detail));
    json.key("time_ns").value(moment.since_origin(process.dump.time_ns));
  });
}

std::string json_line(std::string_view format, bool is_complete, const std::function<void(JsonText&)>& put_rest) {
  std::string line;
  JsonText json(line);
  json.object([&] {
    write_format(json, format);
    json.key("complete").value(is_complete);
    put_rest(json);
  });
  return line += '\n';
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
    put_processes(json, "processes", moment);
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
    put_processes(json, "base_processes", base);
    put_processes(json, "processes", now);
    json.key("base_total_bytes").value(changes.total.before.size);
    json.key("total_bytes").value(changes.total.after.size);
    write_objects(json, "nodes", changes.nodes, [&](const NodeChange& node) {
      json.key("name").value(node.name);
      put_amounts(json.key("base"), node.before);
      put_amounts(json.key("new"), node.after);
      put_amounts(json.key("change"), node.change());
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
    write_objects(json, "snapshots", snapshots, [&](const ListedSnapshot& snapshot) {
      json.key("time_ns").value(moment.since_origin(snapshot.time_ns));
      json.key("pid").value(snapshot.pid);
      json.key("detail").value(tally_detail_name(snapshot.detail));
      json.key("nodes").value(snapshot.nodes);
      json.key("total_bytes").value(snapshot.total_bytes);
    });
  });
}

}  // namespace tally::tool
