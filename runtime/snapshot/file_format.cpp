#include "snapshot/file_format.h"

#include <string>

#include "stats/json_writer.h"

namespace tally::snapshot {

void begin_nodes(TextStream& out, std::uint64_t nodes, std::uint64_t edges, const Provenance& provenance) {
  out.put(R"({"snapshot":{"meta":{)"
          R"("node_fields":["type","name","id","self_size","edge_count","trace_node_id","detachedness"],)"
          R"("node_types":[["hidden","array","string","object","code","closure","regexp","number","native",)"
          R"("synthetic","concatenated string","sliced string","symbol","bigint","object shape"],)"
          R"("string","number","number","number","number","number"],)"
          R"("edge_fields":["type","name_or_index","to_node"],)"
          R"("edge_types":[["context","element","property","internal","hidden","shortcut","weak"],)"
          R"("string_or_number","node"],)"
          R"("trace_function_info_fields":["function_id","name","script_name","script_id","line","column"],)"
          R"("trace_node_fields":["id","function_info_index","count","size","children"],)"
          R"("sample_fields":["timestamp_us","last_assigned_id"],)"
          R"("location_fields":["object_index","script_id","line","column"]},)");
  std::string members;
  JsonText json(members);
  json.key("node_count").value(nodes);
  json.key("edge_count").value(edges);
  json.key("trace_function_count").value(0);
  json.key("tally").object([&] {
    json.key("run").value(provenance.run);
    json.key("number").value(provenance.number);
    json.key("cause").value(provenance.cause);
    json.key("keeps_ids").value(provenance.keeps_ids);
  });
  out.put(members);
  out.put("},\n\"nodes\":[");
  out.begin_rows();
}

void begin_edges(TextStream& out) noexcept {
  out.put("],\n\"edges\":[");
  out.begin_rows();
}

void begin_strings(TextStream& out) noexcept {
  out.put("],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[],\n\"strings\":[");
}

void end_file(TextStream& out) noexcept {
  out.put("]}\n");
  out.flush();
}

}  // namespace tally::snapshot
