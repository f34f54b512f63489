// Whole runs of Lua programs, start-up and exit included, under tally-lua and under lua5.4.

#include "commands/commands.h"
#include "commands/programs.h"
#include "commands/versus.h"

namespace tally::bench {

int compare_lua(const Plan& plan) {
  const std::vector<std::string> interpreters = {"tally-lua --mem-stats --mem-stats-file=/dev/null", "lua5.4",
                                                 "LD_PRELOAD=" MIMALLOC_SONAME " lua5.4"};
  std::vector<Row> rows = {joined(joined({"program"}, versus_heading("lua5.4")), {"with mimalloc"})};
  Samples speeds, mimalloc_speeds;
  const auto add = [&](const Program& program) {
    const auto all = race_interpreters(interpreters, program, plan.runs);
    speeds.push_back(speed_over(all[0], all[1]));
    mimalloc_speeds.push_back(speed_over(all[0], all[2]));
    rows.push_back(joined(joined({program.name}, versus_cells(all[0], all[1])), {multiple(mimalloc_speeds.back())}));
  };
  for (const Program& program : lua_programs(plan.scale)) add(program);
  rows.push_back(joined(joined({"geometric mean"}, mean_speed_cells(speeds)),
                        {"", "", multiple(geometric_mean(mimalloc_speeds))}));
  add({"an empty program", "/dev/null"});
  print_table(rows, 1, plan.style);
  return 0;
}

}  // namespace tally::bench
