#include "stats/graph/render.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "stats/text.h"

namespace tally::graph {
namespace {

constexpr std::string_view kTreeRow = "{:>10}{:>10}{:>13}  {:{}}{}\n";

std::string figure_text(const Figure& figure) {
  if (figure.entry->unit == Unit::kText) return figure.entry->text;
  return figure.entry->unit == Unit::kBytes ? human_bytes(figure.number) : human_count(figure.number);
}

class TreePrinter {
 public:
  TreePrinter(const Graph& graph, TreeBounds bounds) : graph_(graph), bounds_(bounds) {}

  std::string print() && {
    text_ = fmt::format(kTreeRow, "size", "effective", "objects", "", 0, "node");
    add_children(kRoot, 0);
    add_row(graph_[kRoot].size, graph_[kRoot].effective, "", 0, "total");
    for (const std::string& problem : graph_.problems().lines()) text_ += fmt::format("problem: {}\n", problem);
    return std::move(text_);
  }

 private:
  void add_row(std::uint64_t size, std::uint64_t effective, std::string_view objects, std::size_t depth,
               std::string_view label) {
    const auto cell = [](std::uint64_t bytes) { return bytes == 0 ? "-" : human_bytes(bytes); };
    text_ += fmt::format(kTreeRow, cell(size), cell(effective), objects, "", 2 * depth, label);
  }

  void add_node(Index index, std::size_t depth) {
    const Node& node = graph_[index];
    std::string objects;
    std::vector<std::string> notes;
    if (node.target != kRoot) notes.push_back(fmt::format("owns {}", graph_[node.target].name));
    for (const Figure& figure : node.figures) {
      if (figure.number == 0 && figure.entry->unit != Unit::kText) continue;
      if (figure.entry->name == kObjectCount && figure.entry->unit != Unit::kText) {
        objects = figure_text(figure);
      } else {
        notes.push_back(fmt::format("{} {}", figure.entry->name, figure_text(figure)));
      }
    }
    std::string label(node.name.substr(node.name.rfind('/') + 1));
    if (!notes.empty()) label += fmt::format("  ({})", fmt::join(notes, ", "));
    add_row(node.size, node.effective, objects, depth, label);
    if (depth + 1 < bounds_.depth) add_children(index, depth + 1);
  }

  void add_children(Index parent, std::size_t depth) {
    std::vector<Index> children;
    for_each_child(graph_.nodes(), parent, [&](Index child) { children.push_back(child); });
    if (children.empty()) return;
    std::ranges::sort(children, {},
                      [&](Index child) { return std::tuple(~graph_[child].size, ~graph_[child].effective, child); });
    // One more is no longer than the row that would stand for it.
    const std::size_t shown = children.size() - 1 <= bounds_.children ? children.size() : bounds_.children;
    for (const Index child : std::span(children).first(shown)) add_node(child, depth);
    if (shown < children.size()) {
      std::uint64_t size = 0;
      std::uint64_t effective = 0;
      for (const Index child : std::span(children).subspan(shown)) {
        size += graph_[child].size;
        effective += graph_[child].effective;
      }
      add_row(size, effective, "", depth, fmt::format("({} more)", human_count(children.size() - shown)));
    }
    if (const Node& node = graph_[parent]; node.rest_size != 0) {
      add_row(node.rest_size, node.rest_effective, "", depth, kUnspecified);
    }
  }

  const Graph& graph_;
  TreeBounds bounds_;
  std::string text_;
};

void put_figure(JsonText& json, const Figure& figure) {
  constexpr std::array kUnitNames{"none", "bytes", "count", "text"};
  json.key(figure.entry->name).object([&] {
    json.key("unit").value(kUnitNames[static_cast<std::size_t>(figure.entry->unit)]);
    figure.entry->unit == Unit::kText ? json.key("value").value(figure.entry->text)
                                      : json.key("value").value(figure.number);
  });
}

void put_node(JsonText& json, const Graph& graph, Index index) {
  const Node& node = graph[index];
  json.key("name").value(node.name);
  json.key("size_bytes").value(node.size);
  json.key("effective_bytes").value(node.effective);
  if (node.end != index + 1) {
    json.key("unspecified_bytes").value(node.rest_size);
    json.key("unspecified_effective_bytes").value(node.rest_effective);
  }
  if (node.target != kRoot) {
    json.key("owns").value(graph[node.target].name);
    json.key("importance").value(node.importance);
  }
  json.key("entries").object([&] {
    for (const Figure& figure : node.figures) put_figure(json, figure);
  });
}

}  // namespace

std::string render_tree(const Graph& graph, TreeBounds bounds) { return TreePrinter(graph, bounds).print(); }

void put_graph(JsonText& json, const Graph& graph) {
  json.key("total_bytes").value(graph[kRoot].size);
  json.key("nodes").array([&] {
    for (Index index = 1; index < graph.nodes().size(); ++index) json.object([&] { put_node(json, graph, index); });
  });
  json.key("problems").array([&] {
    for (const std::string& problem : graph.problems().lines()) json.value(problem);
  });
}

std::string render_text(const Reading& reading) {
  return fmt::format("Memory graph ({}) after {}{}\n{}", tally_detail_name(reading.detail),
                     human_time(reading.stats.uptime_ns), reading.is_at_teardown ? ", before the VM's teardown" : "",
                     render_tree(reading.graph, {}));
}

void put_reading(JsonText& json, const Reading& reading) {
  json.key("format").value("tally-graph");
  json.key("version").value(1);
  json.key("detail").value(tally_detail_name(reading.detail));
  json.key("uptime_ns").value(reading.stats.uptime_ns);
  json.key("at_teardown").value(reading.is_at_teardown);
  put_graph(json, reading.graph);
}

}  // namespace tally::graph
