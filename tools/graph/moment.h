// One snapshot of each process in some dumps, and the graph that they make together.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/dump_reader.h"
#include "stats/graph/graph.h"

namespace tally::tool {

class Moment {
 public:
  struct Process {
    ProcessDump dump;
    std::string file, program;
    std::string label;  // Its pid, and ".2" if another file has that too.
  };

  // Takes each process's last snapshot, or its last within `at_ns` of the origin. That is the first snapshot, unless
  // it is given.
  explicit Moment(std::optional<std::uint64_t> at_ns = {}, std::optional<std::uint64_t> origin_ns = {})
      : at_ns_(at_ns), origin_ns_(origin_ns) {}

  // `see` hears of every snapshot. Throws an Error if the file is damaged, or has no whole snapshot.
  void read(InputFile&& input, const std::function<void(const ProcessDump&)>& see = {});

  [[nodiscard]] const std::vector<Process>& processes() const { return processes_; }
  [[nodiscard]] std::uint64_t since_origin(std::uint64_t time_ns) const;
  [[nodiscard]] tally_detail least_detail() const;
  // A line for each file that was cut, or whose process did not end.
  [[nodiscard]] const std::vector<std::string>& gaps() const { return gaps_; }

  // With several processes, the nodes of each lie beneath its label, and the shared ones beside those.
  [[nodiscard]] graph::Graph merge() const;
  // A Perfetto trace with one snapshot of them all. `merged` is from `merge`.
  [[nodiscard]] std::string encode(const graph::Graph& merged) const;

 private:
  void account_for(const ProcessDump& added, const ProcessDump& replaced, const std::string& file);
  [[nodiscard]] std::string prefix_of(const Process& process) const;

  std::optional<std::uint64_t> at_ns_, origin_ns_;
  std::vector<Process> processes_;
  std::map<std::uint32_t, unsigned> files_by_pid_;
  std::vector<std::string> gaps_;
  std::size_t nodes_ = 0, encoded_bytes_ = 0;  // Of the snapshots that are held.
};

}  // namespace tally::tool
