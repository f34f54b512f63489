#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <list>

#include "commands/commands.h"
#include "harness/process.h"

namespace tally::bench {
namespace {

constexpr int kWrongUsage = 2;

// A subcommand that takes only a size, a number of runs and a style.
struct Feature {
  const char *name, *summary;
  int (*measure)(const Plan&);
  unsigned default_runs = 9;
};

constexpr std::array kFeatures = {
    Feature{"counting", "What counting costs, against a bare bump allocator", measure_counting, 201},
    Feature{"blocks", "The manual space against bare mimalloc", measure_blocks, 41},
    Feature{"bump", "Arenas and frame stacks, against the standard monotonic buffer", measure_bump, 201},
    Feature{"snapshots", "What reading the counters costs a reader and a mutator", measure_snapshots, 201},
    Feature{"dumps", "What a dump of the memory graph costs its writer and a mutator", measure_dumps, 201},
    Feature{"language", "Weak references, finalizers, pins and stacks", measure_language},
    Feature{"guest", "A heap's cost to its host, and what stays after a spike", measure_guest},
    Feature{"lua", "tally-lua against lua5.4", compare_lua},
    Feature{"scheme", "tally-scheme against Guile with its JIT off", compare_scheme},
    Feature{"scheme-tables", "Their hash tables", compare_scheme_tables},
    Feature{"heaptrack", "The tally command against heaptrack_print", compare_with_heaptrack},
    Feature{"subcommands", "Each subcommand of tally, on small and large inputs", measure_subcommands},
    Feature{"heap-snapshots", "Heap snapshots against Node and memlab", measure_heap_snapshots}};

void add_scale(CLI::App& command, double& scale) {
  command.add_option("--scale", scale, "Multiplies the live size and the work")->check(CLI::Range(0.001, 100.0));
}

void add_threads(CLI::App& command, unsigned& threads) {
  command.add_option("--threads", threads, "Mutators, each running the whole workload; 0 is its own number")
      ->check(CLI::Range(0, 256));
}

void add_limit(CLI::App& command, Sizing& sizing) {
  auto* factor = command.add_option("--factor", sizing.factor, "The limit, as a multiple of the peak live bytes")
                     ->check(CLI::Range(1.0, 100.0));
  command.add_flag("--default-sizing", sizing.default_sizing, "Set no limit")->excludes(factor);
}

void add_table_options(CLI::App& command, unsigned& runs, TableStyle& style) {
  command.add_option("--runs", runs, "Runs for each figure")->check(CLI::Range(1, 10'000));
  command.add_flag_callback("--markdown", [&style] { style = TableStyle::kMarkdown; }, "Print the table as Markdown");
}

// Holds what the options are parsed into. The chosen subcommand runs at the end of the parse.
class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(0, 1);
    app_.option_defaults()->always_capture_default();
    std::string footer = "With no subcommand, it runs `compare`.\n\nWorkloads:";
    for (const auto& [name, workload] : workloads()) {
      all_workloads_.push_back(name);
      footer += fmt::format("\n  {:<15}{}", name, workload.summary);
    }
    app_.footer(footer);
    add_collector_commands();
    for (const Feature& feature : kFeatures) {
      add_planned(feature.name, feature.summary, feature.measure, feature.default_runs);
    }
    add_tracing_commands();
    add_single_run();
    add_scale(
        add("audit", "Check the peak live sizes that the workloads declare", [this] { return audit(sizing_.scale); }),
        sizing_.scale);
  }

  int run(int argc, char** argv) {
    try {
      argc > 1 ? app_.parse(argc, argv) : app_.parse("compare");
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    return status_;
  }

 private:
  CLI::App& add(const char* name, const char* summary, const std::function<int()>& action) {
    return *app_.add_subcommand(name, summary)->callback([this, action] { status_ = action(); });
  }

  CLI::App& add_planned(const char* name, const char* summary, const std::function<int(const Plan&)>& action,
                        unsigned runs) {
    Plan& plan = plans_.emplace_back(Plan{.runs = runs});
    CLI::App& command = add(name, summary, [action, &plan] { return action(plan); });
    add_scale(command, plan.scale);
    add_table_options(command, plan.runs, plan.style);
    return command;
  }

  CLI::App& add_comparison(const char* name, const char* summary, const std::vector<std::string>& by_default,
                           const std::function<int(const Comparison&)>& action) {
    Comparison& comparison = comparisons_.emplace_back(Comparison{by_default, {}});
    CLI::App& command = add(name, summary, [action, &comparison] { return action(comparison); });
    command.add_option("-w,--workloads", comparison.workloads)->delimiter(',')->check(CLI::IsMember(all_workloads_));
    add_scale(command, comparison.sizing.scale);
    add_threads(command, comparison.sizing.threads);
    add_table_options(command, comparison.runs, comparison.style);
    return command;
  }

  void add_collector_commands() {
    std::vector<std::string> twelve(kMainWorkloads.begin(), kMainWorkloads.end());
    twelve.append_range(kLaterWorkloads);
    const auto add_limited = [&](auto&&... arguments) -> CLI::App& {
      CLI::App& command = add_comparison(arguments...);
      add_limit(command, comparisons_.back().sizing);
      return command;
    };

    rivals_.emplace_back(kSharedRival);
    add_limited("compare", "Any rivals, taking turns, each run in a new process", all_workloads_,
                [this](const Comparison& comparison) { return compare(comparison, rivals_); })
        .add_option("-r,--rivals", rivals_, "Ratios are to the first")
        ->delimiter(',')
        ->check(CLI::IsMember(rivals_));
    add_limited("boehm", "Tally against Boehm, with geometric means", twelve, compare_with_boehm);
    add_limited("growth", "The same at --scale and at ten times that", twelve, measure_growth);
    add_limited("pauses", "Young pauses with the copying nursery", twelve, measure_pauses);

    CLI::App& command =
        add_comparison("survey", "Tally against Boehm, in tight and roomy heaps and with no limit", twelve,
                       [this](const Comparison& comparison) { return survey(comparison, least_live_, chart_path_); });
    command.add_option("--least-live", least_live_, "Scale a workload up until it keeps this many MB alive")
        ->check(CLI::Range(0.0, 100.0));
    command.add_option("--chart", chart_path_, "Draw time against the limit, as SVG");
  }

  void add_tracing_commands() {
    const auto measure_parts = [this](const Plan& plan) {
      for (const std::string& part : parts_) {
        if (&part != &parts_.front()) fmt::print("\n");
        (part == "sampling" ? measure_sampling : part == "native" ? measure_native_tracing : measure_lua_tracing)(plan);
      }
      return 0;
    };
    add_planned("tracing", "Allocation tracing against heaptrack", measure_parts, 9)
        .add_option("parts", parts_)
        ->check(CLI::IsMember(parts_));

    CLI::App& deep = add("allocate-deep", "One run of the native part of `tracing`",
                         [this] { return allocate_deep(blocks_, sizing_.scale); });
    deep.add_option("blocks", blocks_)->required()->check(CLI::IsMember({"malloc", "manual", "object"}));
    add_scale(deep, sizing_.scale);
  }

  void add_single_run() {
    CLI::App& command = add("run", "One run in this process; takes --benchmark_* flags too", [this] {
      std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
      extras.insert(extras.begin(), app_.get_name());
      std::vector<char*> words(extras.size() + 1);
      std::ranges::transform(extras, words.begin(), [](std::string& extra) { return extra.data(); });
      int count = static_cast<int>(extras.size());
      benchmark::Initialize(&count, words.data());
      if (benchmark::ReportUnrecognizedArguments(count, words.data())) return kWrongUsage;
      return run_here(workload_, rival_, sizing_);
    });
    command.add_option("workload", workload_)->required()->check(CLI::IsMember(all_workloads_));
    command.add_option("rival", rival_)
        ->required()
        ->check(CLI::IsMember(std::vector<std::string>(kRivalNames.begin(), kRivalNames.end())));
    add_scale(command, sizing_.scale);
    add_threads(command, sizing_.threads);
    add_limit(command, sizing_);
    command.allow_extras();
  }

  CLI::App app_{"Times Tally against other memory managers. Tally's flags come from TALLY_OPTIONS.", "tally-bench"};
  std::list<Plan> plans_;
  std::list<Comparison> comparisons_;
  std::vector<std::string> all_workloads_;
  std::vector<std::string> rivals_{kRivalNames.begin(), kRivalNames.end()};
  std::vector<std::string> parts_{"sampling", "native", "lua"};
  std::string workload_, rival_, blocks_, chart_path_;
  Sizing sizing_;
  double least_live_ = 0;
  int status_ = 0;
};

}  // namespace
}  // namespace tally::bench

int main(int argc, char** argv) {
  tally::bench::prepare_environment();
  return tally::bench::CommandLine().run(argc, argv);
}
