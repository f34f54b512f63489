// Young pauses under the copying nursery, as `--gc-log` tells them.

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "commands/series.h"

namespace tally::bench {
namespace {

struct LoggedPauses {
  void add_log(const char* path) {
    std::ifstream log(path);
    if (!log) fail("no log of collections was written");
    for (std::string line; std::getline(log, line);) {
      const auto entry = nlohmann::json::parse(line);
      const std::string kind = entry.at("kind");
      if (kind.starts_with("young")) young_ms.push_back(entry.at("duration_ns").get<double>() / 1e6);
      copying += kind == "young-copying" ? 1 : 0;
      all++;
    }
    std::filesystem::remove(path);
  }

  Samples young_ms;
  std::size_t copying = 0, all = 0;
};

}  // namespace

int measure_pauses(const Comparison& comparison) {
  enter_scratch_folder();
  const char* given = std::getenv("TALLY_OPTIONS");
  const std::string options =
      fmt::format("--gc-nursery=copying {} --gc-log=log --gc-log-format=json", given != nullptr ? given : "");
  setenv("TALLY_OPTIONS", options.c_str(), /*replace=*/1);

  std::vector<Row> rows = {
      {"workload (limit)", "run ms", "full", "young", "that copied", "median ms", "p99 ms", "max ms"}};
  for (const std::string& workload : comparison.workloads) {
    LoggedPauses pauses;
    Runs runs;
    for (unsigned run = 0; run < comparison.runs; run++) {
      const Series series = run_series(workload, {Series{"tally", comparison.sizing}}, 1)[0];
      if (!series.good()) return 1;
      runs.push_back(series.runs[0]);
      pauses.add_log("log");
    }
    Row& row = rows.emplace_back(Row{workload_title(workload, comparison.sizing), number(median(times_of(runs)), 0)});
    for (const std::size_t count : {pauses.all - pauses.young_ms.size(), pauses.young_ms.size(), pauses.copying}) {
      row.push_back(std::to_string(count));
    }
    for (const double fraction : {0.5, 0.99, 1.0}) {
      row.push_back(pauses.young_ms.empty() ? "-" : number(quantile(pauses.young_ms, fraction), 3));
    }
  }
  print_table(rows, 1, comparison.style);
  return 0;
}

}  // namespace tally::bench
