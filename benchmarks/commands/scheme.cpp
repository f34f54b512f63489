// tally-scheme against Guile, compiled and with its JIT off.

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "commands/commands.h"
#include "commands/programs.h"
#include "commands/versus.h"

namespace tally::bench {
namespace {

constexpr const char* kGuile = "GUILE_JIT_THRESHOLD=-1 XDG_CACHE_HOME=\"$PWD\" guile-3.0 2>guile.log --r7rs";

// Guile compiles a file in its first run. If that fails it only warns, and falls back on a far slower interpreter.
void compile_for_guile(const std::string& arguments) {
  must_run(fmt::format("{} {} && ! grep 'compilation of .* failed' guile.log", kGuile, arguments));
}

// From the lines of tables.scm, such as "(integers 29)", for each run.
std::vector<std::pair<std::string, Samples>> table_times(const Runs& runs) {
  std::vector<std::pair<std::string, Samples>> kinds;
  for (const Run& run : runs) {
    std::istringstream lines(run.output);
    std::size_t index = 0;
    double nanoseconds = 0;
    for (std::string kind; lines.ignore(2, '(') >> kind >> nanoseconds; lines.ignore()) {
      if (index == kinds.size()) kinds.emplace_back(kind, Samples());
      kinds[index++].second.push_back(nanoseconds);
    }
    if (index == 0) fail("tables.scm printed no times");
  }
  return kinds;
}

}  // namespace

int compare_scheme(const Plan& plan) {
  enter_scratch_folder();
  std::vector<Row> rows = {joined({"program and size"}, versus_heading("Guile"))};
  const auto add = [&](const Program& program) {
    const auto all = race_interpreters({"tally-scheme", kGuile}, program, plan.runs);
    rows.push_back(joined({program.name}, versus_cells(all[0], all[1])));
    return speed_over(all[0], all[1]);
  };
  for (const Program& smallest : scheme_programs(0.001)) compile_for_guile(smallest.arguments);
  Samples speeds;
  for (const Program& program : scheme_programs(plan.scale)) {
    if (program.is_allocation_heavy) speeds.push_back(add(program));
  }
  rows.push_back(joined({"geometric mean"}, mean_speed_cells(speeds)));
  for (const Program& program : scheme_programs(plan.scale)) {
    if (!program.is_allocation_heavy) add(program);
  }
  for (const Program& smallest : scheme_styles(0.001)) compile_for_guile(smallest.arguments);
  for (const Program& program : scheme_styles(plan.scale)) add(program);
  must_run("echo '(import (scheme base))' >empty.scm");
  compile_for_guile("empty.scm");
  add({"an empty program", "empty.scm"});
  print_table(rows, 1, plan.style);
  return 0;
}

int compare_scheme_tables(const Plan& plan) {
  enter_scratch_folder();
  const std::string script = R"("$SOURCE/benchmarks/tables.scm")";
  compile_for_guile(script + " 1 none");
  std::vector<Row> rows = {{"keys"}};
  for (const double keys : {100.0, 100'000 * plan.scale}) {
    const auto all =
        race({fmt::format("tally-scheme {} {:.0f}", script, keys), fmt::format("{} {} {:.0f}", kGuile, script, keys)},
             plan.runs);
    const auto ours = table_times(all[0]), theirs = table_times(all[1]);
    rows[0].insert(rows[0].end(), {fmt::format("ns at {:.0f} keys", keys), "speed"});
    for (std::size_t i = 0; i < ours.size(); i++) {
      if (i + 1 == rows.size()) rows.push_back({ours[i].first});
      const double our_time = median(ours[i].second), their_time = median(theirs.at(i).second);
      rows[i + 1].insert(rows[i + 1].end(), {both(our_time, their_time, 0), multiple(their_time / our_time)});
    }
  }
  print_table(rows, 1, plan.style);
  return 0;
}

}  // namespace tally::bench
