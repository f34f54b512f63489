#include "io/json_file.h"
#include "retained/findings.h"

namespace tally::tool {
namespace {

class FindingsWriter {
 public:
  FindingsWriter(const RetainedFindings& findings, std::FILE* out)
      : findings_(findings), retention_(findings.retention), graph_(findings.graph), json_(out) {}

  void write() {
    json_.object([&] {
      write_format(json_, "tally-retained");
      if (graph_.origin) json_.key("cause").value(graph_.origin->cause);
      json_.key("total").object([&] {
        write_amount(retention_.objects, retention_.total_bytes());
        json_.key("edges").value(graph_.targets.size());
        json_.key("unreachable_bytes").value(retention_.unreachable_bytes());
      });
      if (findings_.summary) return write_summary(*findings_.summary);
      if (findings_.growth) return json_.key("growth").object([&] { write_growth(*findings_.growth); });
      write_objects(json_, "paths", findings_.path_ends, [&](NodeIndex end) {
        write_node(end);
        write_path(end);
      });
    });
  }

 private:
  void write_amount(std::int64_t objects, std::int64_t bytes) {
    json_.key("objects").value(objects);
    json_.key("self_bytes").value(bytes);
  }

  void write_node(NodeIndex node) {
    const DominatorTree& tree = retention_.tree;
    const DominatorTree::Place place = tree.place_of(node);
    json_.key("id").value(graph_.ids[node]);
    json_.key("type").value(graph_.type_names[graph_.type_of(node)]);
    if (const std::string_view label = graph_.label_of(node); !label.empty()) json_.key("label").value(label);
    json_.key("self_bytes").value(graph_.sizes[node]);
    json_.key("retained_bytes").value(retention_.sizes.retained(place));
    json_.key("retained_objects").value(tree.end_of(place) - place);
    json_.key("dominator").value(graph_.ids[tree.node_at(tree.parent_of(place))]);
  }

  void write_path(NodeIndex end) {
    const std::optional<RootPath> path = findings_.paths.to(end);
    if (!path) return;
    json_.key("path").object([&] {
      json_.key("length").value(path->length);
      json_.key("omitted").value(path->omitted);
      write_objects(json_, "steps", path->steps, [&](const PathStep& step) {
        if (graph_.edge_kinds[step.edge] == EdgeKind::kIndexed) {
          json_.key("edge").value(graph_.edge_names[step.edge]);
        } else {
          json_.key("edge").value(graph_.string(graph_.edge_names[step.edge]));
        }
        json_.key("repeats").value(step.repeats);
        write_node(step.node);
      });
    });
  }

  void write_holders(const std::vector<Holder>& holders) {
    write_objects(json_, "holders", holders, [&](const Holder& holder) {
      write_node(holder.node);
      json_.key("held_bytes").value(holder.bytes);
      write_path(holder.node);
      write_objects(json_, "contents", holder.contents, [&](const TypeTotal& part) {
        json_.key("name").value(graph_.type_names[part.type]);
        write_amount(part.objects, part.bytes);
      });
    });
  }

  void write_summary(const RetainedFindings::Summary& summary) {
    write_holders(summary.holders);
    write_objects(json_, "types", summary.types, [&](const TypeTotal& type) {
      json_.key("name").value(graph_.type_names[type.type]);
      write_amount(type.objects, type.bytes);
      json_.key("retained_bytes").value(type.retained);
    });
    write_objects(json_, "objects", summary.objects, [&](const RankedObject& object) { write_node(object.node); });
  }

  void write_growth(const HeapGrowth& growth) {
    const bool has_ids = growth.why_ids_differ.empty();
    json_.key("change").object([&] { write_amount(growth.objects, growth.bytes); });
    json_.key("same_ids").value(has_ids);
    write_objects(json_, "types", growth.types, [&](const TypeChange& type) {
      json_.key("name").value(type.name);
      write_amount(type.objects, type.bytes);
      if (!has_ids) return;
      json_.key("new_objects").value(type.new_objects);
      json_.key("freed_objects").value(type.freed_objects());
    });
    if (!has_ids) return;
    json_.key("new").object([&] { write_amount(growth.new_objects, growth.new_bytes); });
    write_holders(growth.holders);
    write_objects(json_, "objects", growth.grown, [&](const RankedObject& object) {
      write_node(object.node);
      json_.key("rise_bytes").value(object.score);
    });
  }

  const RetainedFindings& findings_;
  const Retention& retention_;
  const HeapGraph& graph_;
  JsonWriter json_;
};

}  // namespace

void write_findings(const RetainedFindings& findings, std::FILE* out) { FindingsWriter(findings, out).write(); }

}  // namespace tally::tool
