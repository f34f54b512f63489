#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "commands/commands.h"

namespace tally::bench {
namespace {

constexpr int kWrongUsage = 2;

void add_scale(CLI::App& command, double& scale) {
  command.add_option("--scale", scale, "Multiplies the live size and the work")->check(CLI::Range(0.001, 100.0));
}

void add_threads(CLI::App& command, unsigned& threads) {
  command.add_option("--threads", threads, "Mutators, each running the whole workload; 0 is its own number")
      ->check(CLI::Range(0, 256));
}

void add_sizing(CLI::App& command, Sizing& sizing) {
  add_scale(command, sizing.scale);
  auto* factor = command.add_option("--factor", sizing.factor, "The limit, as a multiple of the peak live bytes")
                     ->check(CLI::Range(1.0, 100.0));
  command.add_flag("--default-sizing", sizing.default_sizing, "Set no limit")->excludes(factor);
  add_threads(command, sizing.threads);
}

void add_table_options(CLI::App& command, unsigned& runs, TableStyle& style) {
  command.add_option("--runs", runs, "Runs for each figure")->check(CLI::Range(1, 10'000));
  command.add_flag_callback(
      "--markdown", [&style] { style = TableStyle::kMarkdown; }, "Print the table as Markdown");
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Times Tally against other memory managers. Tally's flags come from TALLY_OPTIONS.", "tally-bench");
  app.require_subcommand(0, 1);
  app.option_defaults()->always_capture_default();

  Comparison comparison;
  comparison.rivals.assign(kRivalNames.begin(), kRivalNames.end());
  std::string footer = "With no subcommand, it runs `compare`.\n\nWorkloads:";
  for (const auto& [name, workload] : workloads()) {
    comparison.workloads.push_back(name);
    footer += fmt::format("\n  {:<15}{}", name, workload.summary);
  }
  app.footer(footer);
  CLI::IsMember is_workload(comparison.workloads);
  CLI::IsMember is_rival(comparison.rivals);
  Sizing& sizing = comparison.sizing;

  auto* compare_command = app.add_subcommand("compare", "Interleave the rivals, each run in a new process");
  compare_command->add_option("-w,--workloads", comparison.workloads)->delimiter(',')->check(is_workload);
  compare_command->add_option("-r,--rivals", comparison.rivals, "Ratios are to the first")
      ->delimiter(',')
      ->check(is_rival);
  add_sizing(*compare_command, sizing);
  add_table_options(*compare_command, comparison.runs, comparison.style);

  std::string chart_path;
  auto* survey_command =
      app.add_subcommand("survey", "Tally against Boehm, in tight and roomy heaps and with no limit");
  survey_command->add_option("-w,--workloads", comparison.workloads)->delimiter(',')->check(is_workload);
  survey_command->add_option("--chart", chart_path, "Draw time against the limit, as SVG");
  add_scale(*survey_command, sizing.scale);
  add_threads(*survey_command, sizing.threads);
  add_table_options(*survey_command, comparison.runs, comparison.style);

  std::string workload;
  std::string rival;
  auto* run_command = app.add_subcommand("run", "One run in this process; takes --benchmark_* flags too");
  run_command->add_option("workload", workload)->required()->check(is_workload);
  run_command->add_option("rival", rival)->required()->check(is_rival);
  add_sizing(*run_command, sizing);
  run_command->allow_extras();

  unsigned counting_runs = 201;
  auto* counting_command = app.add_subcommand("counting", "What counting costs, against a bare bump allocator");
  add_scale(*counting_command, sizing.scale);
  add_table_options(*counting_command, counting_runs, comparison.style);

  auto* snapshots_command = app.add_subcommand("snapshots", "What reading the counters costs a reader and a mutator");
  add_scale(*snapshots_command, sizing.scale);
  add_table_options(*snapshots_command, counting_runs, comparison.style);

  auto* dumps_command = app.add_subcommand("dumps", "What a dump of the memory graph costs its writer and a mutator");
  add_scale(*dumps_command, sizing.scale);
  add_table_options(*dumps_command, counting_runs, comparison.style);

  unsigned blocks_runs = 41;
  auto* blocks_command = app.add_subcommand("blocks", "The manual space against bare mimalloc");
  add_scale(*blocks_command, sizing.scale);
  add_table_options(*blocks_command, blocks_runs, comparison.style);

  auto* lua_command = app.add_subcommand("lua", "tally-lua against lua5.4");
  add_scale(*lua_command, sizing.scale);
  add_table_options(*lua_command, comparison.runs, comparison.style);

  auto* bump_command = app.add_subcommand("bump", "Arenas and frame stacks, against the standard monotonic buffer");
  add_scale(*bump_command, sizing.scale);
  add_table_options(*bump_command, counting_runs, comparison.style);

  auto* guest_command = app.add_subcommand("guest", "A heap's cost to its host, and what stays after a spike");
  add_scale(*guest_command, sizing.scale);
  add_table_options(*guest_command, comparison.runs, comparison.style);

  auto* language_command = app.add_subcommand("language", "Weak references, finalizers, pins and stacks");
  add_scale(*language_command, sizing.scale);
  add_table_options(*language_command, comparison.runs, comparison.style);

  std::vector<std::string> parts = {"sampling", "native", "lua"};
  auto* tracing_command = app.add_subcommand("tracing", "Allocation tracing against heaptrack");
  tracing_command->add_option("parts", parts)->check(CLI::IsMember(parts));
  add_scale(*tracing_command, sizing.scale);
  add_table_options(*tracing_command, comparison.runs, comparison.style);

  std::string blocks;
  auto* deep_command = app.add_subcommand("allocate-deep", "One run of the native part of `tracing`");
  deep_command->add_option("blocks", blocks)->required()->check(CLI::IsMember({"malloc", "manual", "object"}));
  add_scale(*deep_command, sizing.scale);

  auto* audit_command = app.add_subcommand("audit", "Check the peak live sizes that the workloads declare");
  add_scale(*audit_command, sizing.scale);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }

  if (*run_command) {
    std::vector<std::string> extras = run_command->remaining();
    std::vector<char*> words = {argv[0]};
    for (std::string& extra : extras) words.push_back(extra.data());
    int count = static_cast<int>(words.size());
    words.push_back(nullptr);
    benchmark::Initialize(&count, words.data());
    if (benchmark::ReportUnrecognizedArguments(count, words.data())) return kWrongUsage;
    return run_here(workload, rival, sizing);
  }
  if (*survey_command) return survey(comparison, chart_path);
  if (*counting_command) return measure_counting(sizing.scale, counting_runs, comparison.style);
  if (*snapshots_command) return measure_snapshots(sizing.scale, counting_runs, comparison.style);
  if (*dumps_command) return measure_dumps(sizing.scale, counting_runs, comparison.style);
  if (*blocks_command) return measure_blocks(sizing.scale, blocks_runs, comparison.style);
  if (*lua_command) return compare_lua(sizing.scale, comparison.runs, comparison.style);
  if (*bump_command) return measure_bump(sizing.scale, counting_runs, comparison.style);
  if (*guest_command) return measure_guest(sizing.scale, comparison.runs, comparison.style);
  if (*language_command) return measure_language(sizing.scale, comparison.runs, comparison.style);
  if (*tracing_command) return measure_tracing(parts, sizing.scale, comparison.runs, comparison.style);
  if (*deep_command) return allocate_deep(blocks, sizing.scale);
  if (*audit_command) return audit(sizing.scale);
  return compare(comparison);
}

}  // namespace
}  // namespace tally::bench

int main(int argc, char** argv) { return tally::bench::run_command_line(argc, argv); }
