#include "stats/graph/wire.h"

#include <algorithm>
#include <string_view>

#include "stats/perfetto.h"

namespace tally::graph {
namespace {

using Message = protozero::pbf_writer;

void add_string(Message& message, std::uint32_t field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

// The importer wants a value in every entry, even a zero.
void add_figure(Message& node, const Figure& figure) {
  Message entry(node, wire::kNodeEntry);
  add_string(entry, wire::kEntryName, figure.entry->name);
  if (figure.entry->unit == Unit::kText) return add_string(entry, wire::kEntryText, figure.entry->text);
  entry.add_uint32(wire::kEntryUnit, static_cast<std::uint32_t>(figure.entry->unit));
  entry.add_uint64(wire::kEntryNumber, figure.number);
  if (figure.is_total) entry.add_bool(wire::kEntryIsTotal, true);
}

void add_outline(Message& process, const Outline& outline) {
  for (const Outline::Node& declared : outline.nodes) {
    Message node(process, wire::kProcessDeclaredNode);
    add_string(node, wire::kNodeName, declared.name);
    if (declared.is_weak) node.add_bool(wire::kNodeWeak, true);
    if (declared.size) node.add_uint64(wire::kNodeSize, *declared.size);
    for (const Entry& entry : declared.entries) add_figure(node, {&entry, entry.number, false});
    if (declared.target.empty()) continue;
    add_string(node, wire::kNodeTargetName, declared.target);
    node.add_uint32(wire::kNodeImportance, declared.importance);
  }
  for (const std::string& problem : outline.problems.listed) add_string(process, wire::kProcessProblem, problem);
  if (outline.problems.left_out != 0) process.add_uint64(wire::kProcessProblemsLeftOut, outline.problems.left_out);
}

class PartEncoder {
 public:
  PartEncoder(const Graph& graph, const ProcessPart& part, bool carries_shared)
      : graph_(graph), part_(part), carries_shared_(carries_shared) {}

  void add_to(Message& snapshot) const {
    Message process(snapshot, wire::kSnapshotProcess);
    process.add_uint32(wire::kProcessPid, part_.pid);
    for (Index index = 1; index < graph_.nodes().size(); ++index) {
      if (carries(index)) add_node(process, index);
    }
    for (Index index = 1; index < graph_.nodes().size(); ++index) {
      const Node& node = graph_[index];
      if (node.target == kRoot || !carries(is_shared(node.name) ? node.target : index)) continue;
      Message edge(process, wire::kProcessEdge);
      edge.add_uint64(wire::kEdgeSource, id_of(index));
      edge.add_uint64(wire::kEdgeTarget, id_of(node.target));
      edge.add_uint32(wire::kEdgeImportance, node.importance);
    }
    if (needs_outline()) add_outline(process, *part_.declared);
    if (part_.goes_on) process.add_bool(wire::kProcessGoesOn, true);
  }

 private:
  [[nodiscard]] bool carries(Index index) const {
    const std::string_view name = graph_[index].name;
    return is_shared(name) ? carries_shared_ : name.starts_with(part_.prefix);
  }

  [[nodiscard]] bool needs_outline() const {
    const auto shares = [](const Outline::Node& node) { return is_shared(node.name) || is_shared(node.target); };
    return !part_.prefix.empty() || !graph_.problems().listed.empty() ||
           std::ranges::any_of(part_.declared->nodes, shares);
  }

  // Perfetto merges shared nodes by id, so theirs is a hash of the name (FNV-1a), with a bit that no other id has.
  [[nodiscard]] std::uint64_t id_of(Index index) const {
    const std::string_view name = graph_[index].name;
    if (!is_shared(name)) return std::uint64_t{part_.pid} << 32 | index;
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
    return hash | std::uint64_t{1} << 63;
  }

  // The importer computes effective sizes, <unspecified> and the sizes that were not declared.
  void add_node(Message& process, Index index) const {
    const Node& node = graph_[index];
    Message message(process, wire::kProcessNode);
    message.add_uint64(wire::kNodeId, id_of(index));
    add_string(message, wire::kNodeName, node.name.substr(is_shared(node.name) ? 0 : part_.prefix.size()));
    if (node.has_declared_size) message.add_uint64(wire::kNodeSize, node.size);
    for (const Figure& figure : node.figures) add_figure(message, figure);
  }

  const Graph& graph_;
  const ProcessPart& part_;
  bool carries_shared_;
};

}  // namespace

bool try_write_snapshot(PerfettoWriter& writer, std::string& packets, std::uint64_t time, tally_detail detail,
                        const Graph& graph, std::span<const ProcessPart> parts) {
  const std::size_t start = packets.size();
  // Readers pass over the nodes of a part that has an outline, and so do not take the shared ones for its own.
  const auto carrier =
      std::ranges::find_if(parts, [](const ProcessPart& part) { return !part.declared->nodes.empty(); });
  writer.packet_at(time, [&](Message& packet) {
    Message snapshot(packet, wire::kPacketSnapshot);
    snapshot.add_uint64(wire::kSnapshotId, time);
    snapshot.add_uint32(wire::kSnapshotDetail, wire::reversed(detail));
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      PartEncoder(graph, *part, part == carrier).add_to(snapshot);
    }
  });
  if (packets.size() - start <= wire::kMostPacketBytes) return true;
  packets.resize(start);
  return false;
}

}  // namespace tally::graph
