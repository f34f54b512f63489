// Writing a heap snapshot beside Node, and reading one beside memlab.

#include <fmt/core.h>

#include <sstream>

#include "commands/commands.h"
#include "commands/versus.h"

namespace tally::bench {
namespace {

struct SnapshotGraph {
  [[nodiscard]] std::string title() const { return fmt::format("{} of {:.0f}", shape, objects); }
  [[nodiscard]] std::string tally_writer() const {
    return fmt::format(R"(tally-scheme "$SOURCE/benchmarks/snapshot/graph.scm" {} {:.0f} ours)", shape, objects);
  }
  [[nodiscard]] std::string node_writer() const {
    return fmt::format(R"(node --expose-gc "$SOURCE/benchmarks/snapshot/graph.js" {} {:.0f} theirs)", shape, objects);
  }

  const char* shape;
  double objects;
};

// A writer prints the time of the snapshot alone, and the KiB resident before it and during it. Those replace the
// figures of the whole process, with the RSS that the snapshot added.
std::vector<Runs> race_writers(const std::vector<std::string>& writers, unsigned rounds) {
  std::vector<Runs> all = race(writers, rounds);
  for (Runs& runs : all) {
    for (Run& run : runs) {
      double before = 0, during = 0;
      if (!(std::istringstream(run.output) >> run.milliseconds >> before >> during)) fail("a writer printed no time");
      run.peak_rss_bytes = (during - before) * 1024;
    }
  }
  return all;
}

std::string retained_command(const char* file) { return fmt::format("tally retained {} >/dev/null", file); }

void print_beside_node(const Plan& plan) {
  std::vector<Row> rows = {joined({"task"}, versus_heading("rival"))};
  const auto add_reading = [&](const std::string& task, const char* file) {
    const std::string memlab = fmt::format(R"(node "$SOURCE/tests/snapshot/readers/memlab.js" {})", file);
    const auto all = race({retained_command(file), memlab}, plan.runs);
    rows.push_back(joined({task}, versus_cells(all[0], all[1])));
  };
  const SnapshotGraph graph{"tree", 200'000 * plan.scale};
  const auto writers = race_writers({graph.tally_writer(), graph.node_writer()}, plan.runs);
  rows.push_back(
      joined({fmt::format("write a {}, against Node", graph.title())}, versus_cells(writers[0], writers[1])));
  add_reading("read Tally's file, against memlab", "ours");
  add_reading("read Node's file, against memlab", "theirs");
  print_table(rows, 1, plan.style);
}

void print_at_two_sizes(const Plan& plan) {
  std::vector<Row> rows = {{"graph", "file MB", "writing ms", "MB added", "reading ms", "peak RSS MB"}};
  for (const char* shape : {"chain", "tree"}) {
    for (const double objects : {200'000, 2'000'000}) {
      const SnapshotGraph graph{shape, objects * plan.scale};
      Row& row = rows.emplace_back(Row{graph.title()});
      const Runs writing = race_writers({graph.tally_writer()}, plan.runs)[0];
      const Runs reading = race({retained_command("ours")}, plan.runs)[0];
      row.push_back(number(static_cast<double>(std::filesystem::file_size("ours")) / kMegabyte, 0));
      for (const Runs* runs : {&writing, &reading}) {
        row.insert(row.end(), {number(median(times_of(*runs)), 0), number(megabytes_of(*runs), 0)});
      }
    }
  }
  print_table(rows, 1, plan.style);
}

}  // namespace

int measure_heap_snapshots(const Plan& plan) {
  enter_scratch_folder();
  print_beside_node(plan);
  fmt::print("\n");
  print_at_two_sizes(plan);
  return 0;
}

}  // namespace tally::bench
