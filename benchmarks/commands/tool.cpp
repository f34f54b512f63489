// The `tally` command: beside heaptrack_print on real programs, and each subcommand on small and large inputs.

#include <fmt/core.h>

#include <array>

#include "commands/commands.h"
#include "commands/versus.h"

namespace tally::bench {
namespace {

// Their files are those of tool/inputs.sh.
constexpr std::array kRecordings = {"luacheck.zst",     "lua-trees.zst",       "sqlite-small.zst",
                                    "sqlite-large.zst", "python-tabnanny.zst", "python-compileall.zst"};
constexpr std::array kSubcommands = {"report ring",
                                     "report ring --json",
                                     "report ring --by size",
                                     "report ring.zst",
                                     "report luacheck --by stack",
                                     "report luacheck --tree top-down",
                                     "report luacheck --tree bottom-up",
                                     "report native",
                                     "symbolize native -o out",
                                     "diff ring --steps 1,2",
                                     "blocks ring",
                                     "blocks ring --id 500",
                                     "blocks ring --address $address",
                                     "export luacheck --format html -o out",
                                     "export luacheck --format folded -o out",
                                     "export luacheck --format pprof -o out",
                                     "export luacheck --format massif -o out",
                                     "export luacheck --format heaptrack -o out",
                                     "export luacheck --format perfetto -o out",
                                     "export luacheck --format csv -o out",
                                     "graph dump",
                                     "retained snapshot",
                                     "retained snapshot --base snapshot"};

void make_inputs(const char* set, const char* folder, double scale) {
  must_run(fmt::format(R"("$SOURCE/benchmarks/tool/inputs.sh" {} {} {})", set, folder, scale));
}

double million_events_in(const std::string& trace) {
  return std::stod(must_run(fmt::format("tally report {} --json --top 1 | jq -e .events", trace)).output) / 1e6;
}

}  // namespace

int compare_with_heaptrack(const Plan& plan) {
  enter_scratch_folder();
  make_inputs("heaptrack", ".", plan.scale);
  std::vector<Row> rows = {joined(joined({"task", "M events"}, versus_heading("heaptrack_print")), {"by CPU time"})};
  const auto add = [&](const std::string& task, const char* recording, const std::string& ours,
                       const std::string& theirs) {
    const auto all = race({"tally >/dev/null " + ours, "heaptrack_print >/dev/null " + theirs}, plan.runs);
    const auto cpu_time = [&](std::size_t index) { return median(column(all[index], &Run::cpu_milliseconds)); };
    rows.push_back(joined(joined({task, number(million_events_in(recording), 1)}, versus_cells(all[0], all[1])),
                          {multiple(cpu_time(1) / cpu_time(0))}));
  };
  for (const char* recording : kRecordings) {
    const std::string report = fmt::format("report {}", recording);
    add(report, recording, report, recording);
  }
  add("diff of the two sqlite", "sqlite-large.zst", "diff sqlite-small.zst sqlite-large.zst",
      "sqlite-large.zst --diff sqlite-small.zst");
  add("folded stacks of luacheck", "luacheck.zst", "export luacheck.zst --format folded -o out",
      "luacheck.zst -a0 -p0 -T0 -F out");
  print_table(rows, 1, plan.style);
  return 0;
}

int measure_subcommands(const Plan& plan) {
  enter_scratch_folder();
  make_inputs("tally", "small", plan.scale / 10);
  make_inputs("tally", "large", plan.scale);
  std::vector<Row> rows = {{"tally", "small ms", "large ms", "growth", "peak RSS MB"}};
  for (const char* subcommand : kSubcommands) {
    const auto in = [&](const char* folder) {
      return fmt::format("cd {} && read address <address && tally {} >/dev/null", folder, subcommand);
    };
    const auto all = race({in("small"), in("large")}, plan.runs);
    const double small = median(times_of(all[0])), large = median(times_of(all[1]));
    rows.push_back({fmt::format("`{}`", subcommand), number(small, 0), number(large, 0), multiple(large / small),
                    both(megabytes_of(all[0]), megabytes_of(all[1]), 0)});
  }
  print_table(rows, 1, plan.style);

  fmt::print("\nMillions of events, small / large:");
  for (const std::string trace : {"ring", "luacheck"}) {
    fmt::print(" `{}` {}.", trace, both(million_events_in("small/" + trace), million_events_in("large/" + trace), 2));
  }
  fmt::print(" MB of the other files:");
  for (const std::string file : {"dump", "snapshot"}) {
    const auto megabytes = [&](const char* folder) {
      return static_cast<double>(std::filesystem::file_size(folder + file)) / kMegabyte;
    };
    fmt::print(" `{}` {}.", file, both(megabytes("small/"), megabytes("large/"), 2));
  }
  fmt::print("\n");
  return 0;
}

}  // namespace tally::bench
