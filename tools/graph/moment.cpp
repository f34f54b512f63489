#include "graph/moment.h"

#include <algorithm>
#include <set>

#include "base/address.h"
#include "io/errors.h"
#include "stats/graph/wire.h"
#include "stats/perfetto.h"

namespace tally::tool {

void Moment::account_for(const ProcessDump& added, const ProcessDump& replaced, const std::string& file) {
  nodes_ += added.outline.nodes.size() - replaced.outline.nodes.size();
  encoded_bytes_ += added.encoded_bytes - replaced.encoded_bytes;
  if (nodes_ <= graph::kMostNodes && encoded_bytes_ <= graph::wire::kMostPacketBytes) return;
  fail("{}: too much to merge: the limits are {} nodes and {} bytes of snapshots", file, graph::kMostNodes,
       graph::wire::kMostPacketBytes);
}

void Moment::read(InputFile&& input, const std::function<void(const ProcessDump&)>& see) {
  struct Seen {
    std::optional<ProcessDump> chosen;
    bool goes_on = false;
  };
  std::map<std::uint32_t, Seen> by_pid;
  const std::string& file = input.path();
  DumpReader reader(input);
  for (std::vector<ProcessDump> dumps; !(dumps = reader.next()).empty();) {
    for (ProcessDump& dump : dumps) {
      if (!origin_ns_ || (!at_ns_ && dump.time_ns < *origin_ns_)) origin_ns_ = dump.time_ns;
      if (see) see(dump);
      Seen& seen = by_pid[dump.pid];
      if (processes_.size() + by_pid.size() > kMostDumpProcesses) {
        fail("{}: too much to merge: the limit is {} processes", file, kMostDumpProcesses);
      }
      seen.goes_on = dump.goes_on;
      if (at_ns_ && since_origin(dump.time_ns) > *at_ns_) continue;
      if (seen.chosen && dump.time_ns <= seen.chosen->time_ns) continue;
      account_for(dump, std::move(seen.chosen).value_or(ProcessDump()), file);
      seen.chosen = std::move(dump);
    }
  }

  const std::optional<std::uint64_t> cut = reader.cut_at();
  if (by_pid.empty() && cut) fail("{} is cut in the packet at byte {}, before its first snapshot", file, *cut);
  if (by_pid.empty()) fail("{} holds no memory snapshot; --mem-dump writes them", file);
  if (cut) gaps_.push_back(fmt::format("{} is cut in the packet at byte {}; it is read up to there", file, *cut));
  for (auto& [pid, seen] : by_pid) {
    if (seen.goes_on && !cut) {
      gaps_.push_back(fmt::format("{} has no last snapshot: process {} was killed, or still runs", file, pid));
    }
    if (!seen.chosen) continue;
    const unsigned nth = ++files_by_pid_[pid];
    processes_.push_back({std::move(*seen.chosen), file, reader.program_of(pid),
                          nth == 1 ? std::to_string(pid) : fmt::format("{}.{}", pid, nth)});
  }
}

std::uint64_t Moment::since_origin(std::uint64_t time_ns) const {
  return saturating_sub(time_ns, origin_ns_.value_or(0));
}

tally_detail Moment::least_detail() const {
  tally_detail least = TALLY_DETAIL_DETAILED;
  for (const Process& process : processes_) least = std::min(least, process.dump.detail);
  return least;
}

std::string Moment::prefix_of(const Process& process) const { return processes_.size() > 1 ? process.label + '/' : ""; }

graph::Graph Moment::merge() const {
  graph::Outline merged;
  for (const Process& process : processes_) {
    const std::string prefix = prefix_of(process);
    for (graph::Outline::Node node : process.dump.outline.nodes) {
      for (std::string* name : {&node.name, &node.target}) {
        if (!name->empty() && !graph::is_shared(*name)) name->insert(0, prefix);
      }
      merged.nodes.push_back(std::move(node));
    }
    const graph::Problems& problems = process.dump.outline.problems;
    for (const std::string& line : problems.listed) {
      merged.problems.add(prefix.empty() ? line : fmt::format("in {}: {}", process.label, line));
    }
    merged.problems.left_out += problems.left_out;
  }
  return graph::Graph(std::move(merged));
}

std::string Moment::encode(const graph::Graph& merged) const {
  std::string packets;
  std::optional<PerfettoWriter> writer;
  std::vector<graph::ProcessPart> parts;
  std::uint64_t time_ns = 0;
  std::set<std::uint32_t> written;
  std::uint32_t spare_pid = 0;
  for (const Process& process : processes_) {
    std::uint32_t pid = process.dump.pid;
    // Perfetto keeps only the first process of a pid, and has 0 for the shared nodes.
    if (pid == 0 || !written.insert(pid).second) {
      do {
        pid = ++spare_pid;
      } while (files_by_pid_.contains(pid));
    }
    writer.emplace(packets, pid, process.program);
    parts.push_back({.pid = pid, .declared = &process.dump.outline, .prefix = prefix_of(process)});
    time_ns = std::max(time_ns, process.dump.time_ns);
  }
  if (!graph::try_write_snapshot(writer.value(), packets, time_ns, least_detail(), merged, parts)) {
    fail("the merged snapshot would have more than {} bytes", graph::wire::kMostPacketBytes);
  }
  return packets;
}

}  // namespace tally::tool
