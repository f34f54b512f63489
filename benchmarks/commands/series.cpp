#include "commands/series.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/turns.h"

namespace tally::bench {
namespace {

// A hypervisor may take back the guest's free pages, and charges for their next touch several times what the kernel
// does. Without this, a rival that follows a hungrier one would be spared that, and the others would not.
void warm_free_memory(const std::string& workload, const Sizing& sizing) {
  const auto& entry = workloads().at(workload);
  std::size_t bytes = Sizing{.scale = sizing.scale, .threads = sizing.threads}.heap_for(entry).limit_bytes.value_or(0);
  bytes = static_cast<std::size_t>(static_cast<double>(bytes) * std::max(1.25, sizing.factor * 0.6));
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 1, bytes);
  munmap(memory, bytes);
}

std::string workload_command(const std::string& workload, const std::string& rival, const Sizing& sizing) {
  const bool is_shared = rival == kSharedRival;
  return fmt::format("exec {} run {} {} --scale {} --threads {} {} --benchmark_format=json",
                     is_shared ? "tally-bench-shared" : fmt::format("/proc/{}/exe", getpid()), workload,
                     is_shared ? "tally" : rival, sizing.scale, sizing.threads,
                     sizing.default_sizing ? "--default-sizing" : fmt::format("--factor {}", sizing.factor));
}

// `checksum` is that of the workload's first run on any rival.
Series::Outcome add_run(Series& series, const std::string& workload, std::string& checksum) {
  warm_free_memory(workload, series.sizing);
  Run run = try_run(workload_command(workload, series.rival, series.sizing));
  const auto report = nlohmann::json::parse(run.output, nullptr, /*allow_exceptions=*/false);
  if (!run.succeeded || report.is_discarded()) {
    fmt::print(stderr, "tally-bench: {} on {} failed\n", workload, series.rival);
    return Series::Outcome::kFailed;
  }
  const auto& record = report.at("benchmarks").at(0);
  run.milliseconds = record.at("real_time");
  run.output = record.at("label");
  if (checksum.empty()) checksum = run.output;
  if (run.output != checksum) {
    fmt::print(stderr, "tally-bench: {} on {} gave {}, not {}\n", workload, series.rival, run.output, checksum);
    return Series::Outcome::kDisagreed;
  }
  series.runs.push_back(run);
  if (record.contains("longest_pause_ns"))
    series.longest_pause_ms.push_back(record.value("longest_pause_ns", 0.0) / 1e6);
  series.allocated_objects = record.value("objects", 0.0);
  return Series::Outcome::kGood;
}

std::string mean_cell(const Samples& ratios) { return ratios.empty() ? "-" : multiple(geometric_mean(ratios)); }

}  // namespace

std::vector<Series> run_series(const std::string& workload, std::vector<Series> all, unsigned runs) {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "running {}\n", workload_title(workload, all.back().sizing));
  std::map<double, std::string> checksums;  // By scale.
  take_turns(all.size(), runs, [&](std::size_t index) {
    Series& series = all[index];
    if (series.good()) series.outcome = add_run(series, workload, checksums[series.sizing.scale]);
    return series.outcome;
  });
  return all;
}

std::vector<Series> run_beside_boehm(const std::string& workload, const std::vector<Sizing>& sizings, unsigned runs) {
  std::vector<Series> all;
  for (const Sizing& sizing : sizings) {
    all.push_back({"tally", sizing});
    all.push_back({sizing.default_sizing ? "boehm-stock" : "boehm-tuned", sizing});
  }
  return run_series(workload, std::move(all), runs);
}

std::string workload_title(const std::string& workload, const Sizing& sizing) {
  const auto limit = sizing.heap_for(workloads().at(workload)).limit_bytes;
  return limit ? fmt::format("{} ({:.0f} MB)", workload, static_cast<double>(*limit) / kMegabyte) : workload;
}

std::string WorkloadRatios::add(const std::string& workload, double ratio) {
  all_.push_back(ratio);
  if (std::ranges::contains(kMainWorkloads, workload)) main_.push_back(ratio);
  return multiple(ratio);
}

std::string WorkloadRatios::mean_of_all() const { return mean_cell(all_); }
std::string WorkloadRatios::mean_of_main() const { return mean_cell(main_); }

void add_mean_rows(std::vector<Row>& rows, const Comparison& comparison,
                   const std::vector<const WorkloadRatios*>& columns) {
  const auto add = [&](const char* label, std::string (WorkloadRatios::*mean)() const) {
    Row& row = rows.emplace_back(Row{label});
    for (const WorkloadRatios* ratios : columns) row.push_back(ratios != nullptr ? (ratios->*mean)() : "");
  };
  const auto was_run = [&](const char* workload) { return std::ranges::contains(comparison.workloads, workload); };
  if (std::ranges::all_of(kMainWorkloads, was_run)) add("geometric mean, main nine", &WorkloadRatios::mean_of_main);
  add("geometric mean, all", &WorkloadRatios::mean_of_all);
}

}  // namespace tally::bench
