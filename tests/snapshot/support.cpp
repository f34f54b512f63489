#include "support.h"

#include <algorithm>
#include <tally/snapshot.hpp>

namespace tally::test {

HeapGraph snapshot_of(tally_mutator* self, unsigned flags) {
  std::string text;
  const auto append = [&](std::string_view piece) { return !text.append(piece).empty(); };
  require(stream_snapshot(MutatorRef(self), append, flags));
  return tool::read_snapshot({"snapshot", text});
}

std::string name_of(const HeapGraph& graph, NodeIndex node) {
  const std::string label(graph.label_of(node));
  if (!graph.is_object(node)) return label.empty() ? "root" : label;
  return graph.type_names[graph.type_of(node)] + (label.empty() ? "" : ":" + label);
}

std::vector<std::string> edges_to_objects(const HeapGraph& graph) {
  std::vector<std::string> edges;
  for (NodeIndex node = 0; node < graph.node_count(); ++node) {
    for (tool::EdgeIndex edge = graph.first_edges[node]; edge < graph.first_edges[node + 1]; ++edge) {
      if (!graph.is_object(graph.targets[edge])) continue;
      const char line = graph.retains(node, edge) ? '-' : '~';
      const std::uint32_t name = graph.edge_names[edge];
      std::string& text = edges.emplace_back(name_of(graph, node) + ' ' + line);
      text +=
          graph.edge_kinds[edge] == tool::EdgeKind::kIndexed ? std::to_string(name) : std::string(graph.string(name));
      text += line + ("> " + name_of(graph, graph.targets[edge]));
    }
  }
  std::sort(edges.begin(), edges.end());
  return edges;
}

void label_nodes(tally_heap* heap) {
  const auto label = [](const void* object, tally_name* name, void*) {
    if (tally_type_of(object) != kNode) return TALLY_OBJECT_PLAIN;
    add_to_name(name, std::to_string(static_cast<const Node*>(object)->number));
    return TALLY_OBJECT_NUMBER;
  };
  const tally_snapshot_names names{.object = label};
  require(tally_snapshot_names_set(heap, &names) == TALLY_OK);
}

std::string snapshot_text(const std::vector<PlainNode>& nodes) {
  const auto add_row = [](std::string& rows, std::initializer_list<std::uint64_t> numbers) {
    for (const std::uint64_t number : numbers) rows.append(rows.empty() ? "" : ",").append(std::to_string(number));
    rows += '\n';
  };
  std::string node_rows;
  std::string edge_rows;
  std::size_t edges = 0;
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    const PlainNode& node = nodes[id];
    add_row(node_rows,
            {id, id == 0 ? 1U : 0U, node.edges.size(), 1U + node.type, static_cast<std::uint64_t>(node.size)});
    for (const PlainEdge& edge : node.edges) add_row(edge_rows, {edge.to * 5ULL, static_cast<unsigned>(edge.kind), 0});
    edges += node.edges.size();
  }
  return R"({"snapshot":{"meta":{"node_fields":["id","type","edge_count","name","self_size"],)"
         R"("node_types":["number",["object","synthetic"]],"edge_fields":["to_node","type","name_or_index"],)"
         R"("edge_types":["node",["element","property","weak","shortcut"]]},"node_count":)" +
         std::to_string(nodes.size()) + ",\"edge_count\":" + std::to_string(edges) + "},\n\"nodes\":[" + node_rows +
         "],\n\"edges\":[" + edge_rows + "],\n\"other\":[{\"a\":[null,true,-1.5e3]}],\n" +
         R"("strings":["next","A","B","C","D"]})";
}

}  // namespace tally::test
