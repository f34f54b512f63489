#include "graph/packet.h"

#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>

#include "model/table.h"
#include "stats/graph/wire.h"
#include "stats/perfetto.h"

namespace tally::tool {
namespace {

namespace wire = graph::wire;

// protozero only asserts that a field has the type that it is read as.
class Field {
 public:
  explicit Field(protozero::pbf_reader& message) : tag(message.tag()), type_(message.wire_type()) {
    if (type_ == protozero::pbf_wire_type::varint) {
      number_ = message.get_uint64();
    } else if (type_ == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = message.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      message.skip();
    }
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t most = UINT64_MAX) const {
    require(protozero::pbf_wire_type::varint);
    if (number_ > most) throw PacketDamage{fmt::format("field {} has the impossible value {}", tag, number_)};
    return number_;
  }
  [[nodiscard]] std::string_view bytes() const {
    require(protozero::pbf_wire_type::length_delimited);
    return bytes_;
  }
  [[nodiscard]] std::string text() const { return graph::escaped_for_check(bytes()); }

  const std::uint32_t tag;

 private:
  void require(protozero::pbf_wire_type type) const {
    if (type != type_) throw PacketDamage{fmt::format("field {} has the wrong type", tag)};
  }

  protozero::pbf_wire_type type_;
  std::uint64_t number_ = 0;
  std::string_view bytes_;
};

void for_each_field(std::string_view bytes, const auto& visit) {
  for (protozero::pbf_reader message(bytes.data(), bytes.size()); message.next();) visit(Field(message));
}

void decode_entry(std::string_view bytes, graph::Outline::Node& node) {
  graph::Entry entry;
  bool has_number = false;
  bool has_text = false;
  bool is_computed = false;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == wire::kEntryName) entry.name = field.text();
    if (field.tag == wire::kEntryUnit) entry.unit = static_cast<graph::Unit>(field.number(2));
    if (field.tag == wire::kEntryNumber) entry.number = field.number();
    if (field.tag == wire::kEntryText) entry.text = field.text();
    if (field.tag == wire::kEntryIsTotal) is_computed = field.number() != 0;
    has_number |= field.tag == wire::kEntryNumber;
    has_text |= field.tag == wire::kEntryText;
  });
  if (is_computed || entry.name == "effective_size") return;
  if (entry.name == "size" && has_number) {  // As other writers may give it.
    node.size = node.size.value_or(entry.number);
    return;
  }
  if (!has_number) entry.unit = graph::Unit::kText;
  const char* problem = has_number || has_text ? try_set_entry(node, entry) : "it has no value";
  if (problem == nullptr) return;
  throw PacketDamage{
      fmt::format("the entry {} of {}: {}", graph::quoted(entry.name), graph::quoted(node.name), problem)};
}

void require_good_name(const std::string& name) {
  if (const char* problem = graph::problem_with_name(name)) {
    throw PacketDamage{fmt::format("the name {}: {}", graph::quoted(name), problem)};
  }
}

// Gives its id.
std::uint64_t decode_node(std::string_view bytes, graph::Outline& outline) {
  if (outline.nodes.size() == graph::kMostNodes)
    throw PacketDamage{fmt::format("more than {} nodes", graph::kMostNodes)};
  graph::Outline::Node& node = outline.nodes.emplace_back();
  std::uint64_t id = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == wire::kNodeId) id = field.number();
    if (field.tag == wire::kNodeName) node.name = field.text();
    if (field.tag == wire::kNodeWeak) node.is_weak = field.number() != 0;
    if (field.tag == wire::kNodeSize) node.size = field.number();
    if (field.tag == wire::kNodeEntry) decode_entry(field.bytes(), node);
    if (field.tag == wire::kNodeTargetName) node.target = field.text();
    if (field.tag == wire::kNodeImportance) node.importance = field.number(UINT32_MAX);
  });
  require_good_name(node.name);
  if (!node.target.empty()) require_good_name(node.target);
  return id;
}

using NodesById = HashMap<std::uint64_t, std::size_t>;

void decode_edge(std::string_view bytes, const NodesById& by_id, graph::Outline& outline) {
  std::uint64_t source_id = 0;
  std::uint64_t target_id = 0;
  std::uint32_t importance = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == wire::kEdgeSource) source_id = field.number();
    if (field.tag == wire::kEdgeTarget) target_id = field.number();
    if (field.tag == wire::kEdgeImportance) importance = field.number(UINT32_MAX);
  });
  const auto find = [&](std::uint64_t id) { return by_id.contains(id) ? &outline.nodes[by_id.at(id)] : nullptr; };
  const auto shown = [&](std::uint64_t id) {
    return find(id) != nullptr ? graph::quoted(find(id)->name) : fmt::format("the unknown id {}", id);
  };
  graph::Outline::Node* source = find(source_id);
  const graph::Outline::Node* target = find(target_id);
  if (source == nullptr || target == nullptr) {
    outline.problems.add(fmt::format("edge to nothing: {} owns {}", shown(source_id), shown(target_id)));
  } else if (!source->target.empty()) {
    outline.problems.add(graph::second_edge_problem(source->name, source->target, target->name));
  } else {
    source->target = target->name;
    source->importance = importance;
  }
}

void decode_nodes_and_edges(std::string_view process, graph::Outline& outline) {
  NodesById by_id;
  for_each_field(process, [&](const Field& field) {
    if (field.tag != wire::kProcessNode) return;
    const std::uint64_t id = decode_node(field.bytes(), outline);
    if (id == 0 || by_id.emplace(id, outline.nodes.size() - 1).second) return;
    outline.problems.add(fmt::format("duplicate id: {} has that of {}", graph::quoted(outline.nodes.back().name),
                                     graph::quoted(outline.nodes[by_id.at(id)].name)));
  });
  std::size_t edges = 0;
  for_each_field(process, [&](const Field& field) {
    if (field.tag != wire::kProcessEdge) return;
    if (++edges > graph::kMostNodes) throw PacketDamage{fmt::format("more than {} edges", graph::kMostNodes)};
    decode_edge(field.bytes(), by_id, outline);
  });
}

ProcessDump decode_process(std::string_view bytes) {
  ProcessDump dump{.encoded_bytes = bytes.size()};
  graph::Outline& outline = dump.outline;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == wire::kProcessPid) dump.pid = field.number(INT32_MAX);
    if (field.tag == wire::kProcessDeclaredNode) decode_node(field.bytes(), outline);
    if (field.tag == wire::kProcessProblem) outline.problems.add(field.text());
    if (field.tag == wire::kProcessProblemsLeftOut) outline.problems.left_out += field.number(UINT32_MAX);
    if (field.tag == wire::kProcessGoesOn) dump.goes_on = field.number() != 0;
  });
  if (outline.nodes.empty()) decode_nodes_and_edges(bytes, outline);
  return dump;
}

std::vector<ProcessDump> decode_snapshot(std::string_view bytes, std::uint64_t time_ns) {
  std::vector<ProcessDump> dumps;
  std::uint32_t level = 0;
  std::size_t nodes = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == wire::kSnapshotDetail) level = field.number(TALLY_DETAIL_DETAILED);
    if (field.tag != wire::kSnapshotProcess) return;
    nodes += dumps.emplace_back(decode_process(field.bytes())).outline.nodes.size();
    if (nodes > graph::kMostNodes) throw PacketDamage{fmt::format("more than {} nodes", graph::kMostNodes)};
    if (dumps.size() > kMostDumpProcesses)
      throw PacketDamage{fmt::format("more than {} processes", kMostDumpProcesses)};
  });
  for (ProcessDump& dump : dumps) {
    dump.time_ns = time_ns;
    dump.detail = static_cast<tally_detail>(wire::reversed(level));
  }
  return dumps;
}

void decode_track(std::string_view track, ProgramNames& programs) {
  for_each_field(track, [&](const Field& process) {
    if (process.tag != PerfettoWriter::kTrackProcess) return;
    std::uint32_t pid = 0;
    std::string program;
    for_each_field(process.bytes(), [&](const Field& field) {
      if (field.tag == PerfettoWriter::kProcessPid) pid = field.number(INT32_MAX);
      if (field.tag == PerfettoWriter::kProcessName) program = graph::escaped(field.bytes(), graph::kMostTextBytes);
    });
    if (programs.size() < kMostDumpProcesses) programs.emplace(pid, std::move(program));
  });
}

}  // namespace

std::vector<ProcessDump> decode_packet(std::string_view packet, ProgramNames& programs) {
  std::uint64_t time_ns = 0;
  std::string_view snapshot;
  for_each_field(packet, [&](const Field& field) {
    if (field.tag == PerfettoWriter::kPacketTimestamp) time_ns = field.number(INT64_MAX);
    if (field.tag == PerfettoWriter::kPacketTrackDescriptor) decode_track(field.bytes(), programs);
    if (field.tag == wire::kPacketSnapshot) snapshot = field.bytes();
  });
  return decode_snapshot(snapshot, time_ns);
}

}  // namespace tally::tool
