#include <fmt/core.h>

#include "io/terminal.h"
#include "retained/findings.h"
#include "stats/text.h"
#include "views/common.h"

namespace tally::tool {
namespace {

constexpr Figures kChange{.is_difference = true};

std::string brief(std::string_view name) { return shortened(name, 60); }

class FindingsPrinter {
 public:
  explicit FindingsPrinter(const RetainedFindings& findings)
      : findings_(findings), retention_(findings.retention), graph_(findings.graph) {}

  void print_totals(const std::string& file) const {
    const std::string_view cause = graph_.origin ? std::string_view(graph_.origin->cause) : "";
    print_fact("Snapshot", fmt::format("{}{}: {} in {}, with {}", file,
                                       cause == "end"             ? ", at the end"
                                       : cause == "out-of-memory" ? ", at out-of-memory"
                                                                  : "",
                                       bytes_text(retention_.total_bytes()), counted(retention_.objects, "object"),
                                       counted(static_cast<std::int64_t>(graph_.targets.size()), "edge")));
    if (const std::int64_t bytes = retention_.unreachable_bytes(); bytes != 0) {
      print_fact("", fmt::format("No root holds {} of that.", bytes_text(bytes)));
    }
  }

  void print_summary(const RetainedFindings::Summary& summary) const {
    const std::int64_t total = retention_.total_bytes();
    print_holders("Holders: where the memory gathers", summary.holders, total);
    if (summary.types.empty()) return;
    print_heading("Types");
    TextTable types;
    types.add({"retained", "share", "self", "objects", "type"});
    for (const TypeTotal& type : summary.types) {
      types.add({bytes_text(type.retained), human_share(type.retained, total), bytes_text(type.bytes),
                 count_text(type.objects), brief(graph_.type_names[type.type])});
    }
    types.print();
    print_heading("Objects");
    TextTable objects;
    objects.add({"retained", "share", "self", "objects", "object"});
    for (std::size_t row = 0; const auto& [node, bytes] : summary.objects) {
      const DominatorTree::Place place = retention_.tree.place_of(node);
      objects.add({bytes_text(bytes), human_share(bytes, total), bytes_text(graph_.sizes[node]),
                   count_text(retention_.tree.end_of(place) - place), listed_text(node, row++)});
    }
    objects.print();
  }

  void print_growth(const HeapGrowth& growth, const std::string& base_file) const {
    const bool has_ids = growth.why_ids_differ.empty();
    print_fact("Since", fmt::format("{}: {} and {} objects", base_file, kChange.bytes(growth.bytes),
                                    kChange.count(growth.objects)));
    print_fact("New", has_ids
                          ? fmt::format("{} in {}", bytes_text(growth.new_bytes), counted(growth.new_objects, "object"))
                          : fmt::format("unknown, as {}", growth.why_ids_differ));
    print_holders("Holders of the new objects", growth.holders, growth.new_bytes);
    if (!growth.types.empty()) {
      print_heading("Types that changed");
      TextTable types;
      types.add({"self", "objects", "new", "freed", "type"});
      for (const TypeChange& type : growth.types) {
        types.add({kChange.bytes(type.bytes), kChange.count(type.objects), has_ids ? count_text(type.new_objects) : "-",
                   has_ids ? count_text(type.freed_objects()) : "-", brief(type.name)});
      }
      types.print();
    }
    if (growth.grown.empty()) return;
    print_heading("Objects that retain more");
    TextTable objects;
    objects.add({"rise", "retained", "object"});
    for (std::size_t row = 0; const auto& [node, rise] : growth.grown) {
      objects.add({kChange.bytes(rise), bytes_text(retention_.retained_by(node)), listed_text(node, row++)});
    }
    objects.print();
  }

  void print_path(NodeIndex end) const {
    const std::optional<RootPath> path = findings_.paths.to(end);
    if (!path) return print_heading(plain(fmt::format("No root holds {}", node_text(end))));
    print_heading(plain(fmt::format("Path to {}: {}", node_text(end), counted(path->length, "edge"))));
    TextTable table;
    table.add({"retained", "self", "edge -> object"});
    for (std::size_t i = 0; i < path->steps.size(); ++i) {
      const PathStep& step = path->steps[i];
      if (is_after_gap(*path, i)) table.add_note(fmt::format("({} more)", count_text(path->omitted)));
      table.add({bytes_text(retention_.retained_by(step.node)), bytes_text(graph_.sizes[step.node]),
                 fmt::format("{} -> {}", step_text(step), node_text(step.node))});
    }
    table.print();
  }

 private:
  static bool is_after_gap(const RootPath& path, std::size_t step) {
    return path.omitted != 0 && step == RootPath::kMostSteps / 2;
  }

  [[nodiscard]] std::string node_text(NodeIndex node) const {
    const std::string label = brief(graph_.label_of(node));
    if (!graph_.is_object(node)) return label.empty() ? "(root)" : label;
    return fmt::format("{}{} @{}", brief(graph_.type_names[graph_.type_of(node)]),
                       label.empty() ? "" : fmt::format(" \"{}\"", label), graph_.ids[node]);
  }

  // ".next", "[3]" or ".next{1,000}".
  [[nodiscard]] std::string step_text(const PathStep& step) const {
    const std::uint32_t name = graph_.edge_names[step.edge];
    return (graph_.edge_kinds[step.edge] == EdgeKind::kIndexed ? fmt::format("[{}]", name)
                                                               : '.' + brief(graph_.string(name))) +
           (step.repeats == 1 ? "" : fmt::format("{{{}}}", count_text(step.repeats)));
  }

  // On one line, from the root's name or its innermost group: "globals.cache[3]" or "(Handles)[0].next".
  [[nodiscard]] std::string path_text(NodeIndex end) const {
    const std::optional<RootPath> path = findings_.paths.to(end);
    if (!path) return "no root";
    std::string text;
    for (std::size_t i = 0; i < path->steps.size(); ++i) {
      const PathStep& step = path->steps[i];
      if (is_after_gap(*path, i)) text += fmt::format(" ({} more) ", count_text(path->omitted));
      if (!graph_.is_object(step.node) || (i == 0 && graph_.edge_kinds[step.edge] != EdgeKind::kNamed)) {
        text = brief(graph_.string(graph_.names[step.node]));
      } else {
        text += step_text(step).substr(i == 0 ? 1 : 0);
      }
    }
    return text;
  }

  // One path may be as long as the heap, so only the first rows get theirs.
  [[nodiscard]] std::string listed_text(NodeIndex node, std::size_t row) const {
    constexpr std::size_t kMostPaths = 25;
    return row < kMostPaths ? fmt::format("{} at {}", node_text(node), path_text(node)) : node_text(node);
  }

  void print_holders(std::string_view heading, const std::vector<Holder>& holders, std::int64_t total) const {
    constexpr std::size_t kMostContents = 3;
    if (holders.empty()) return;
    print_heading(heading);
    TextTable table;
    table.add({"holds", "share", "object"});
    for (const Holder& holder : holders) {
      table.add({bytes_text(holder.bytes), human_share(holder.bytes, total), node_text(holder.node)});
      table.add_note("  at " + path_text(holder.node));
      for (const TypeTotal& part : std::span(holder.contents).first(std::min(holder.contents.size(), kMostContents))) {
        table.add_note(fmt::format("  {} in {} {}", bytes_text(part.bytes), count_text(part.objects),
                                   brief(graph_.type_names[part.type])));
      }
    }
    table.print();
  }

  const RetainedFindings& findings_;
  const Retention& retention_;
  const HeapGraph& graph_;
};

}  // namespace

void print_findings(const RetainedFindings& findings, const std::string& file, const std::string& base_file) {
  const FindingsPrinter printer(findings);
  printer.print_totals(file);
  for (const NodeIndex end : findings.path_ends) printer.print_path(end);
  if (findings.growth) printer.print_growth(*findings.growth, base_file);
  if (findings.summary) printer.print_summary(*findings.summary);
}

}  // namespace tally::tool
