// What allocation tracing costs, beside heaptrack.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <future>
#include <memory>

#include "commands/commands.h"
#include "commands/programs.h"
#include "trace_reader/reader.h"

namespace tally::bench {
namespace {

constexpr const char* kHeaptrack = "heaptrack 2>&1 -o heaptrack";

struct LastTrace {
  double allocations = 0, events = 0, bytes = 0;
};

LastTrace read_last_trace() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen("trace", "rb"), std::fclose);
  if (!file) fail("no trace was written");
  trace::Reader reader([&](char* into, std::size_t room) { return std::fread(into, 1, room, file.get()); });
  LastTrace last;
  for (trace::Event event{}; (event = reader.next()) != trace::Event::kEnd; ++last.events) {
    last.allocations += event == trace::Event::kAllocate ? 1 : 0;
  }
  if (!reader.is_complete() || reader.loss().events() != 0) fail("the trace is not whole");
  last.bytes = static_cast<double>(reader.whole_bytes());
  return last;
}

// `file` is for cachegrind's counts.
double instructions_of(const std::string& command, const char* file) {
  const Run run =
      must_run(fmt::format("valgrind --tool=cachegrind --cache-sim=no --log-file={0}.log "
                           "--cachegrind-out-file={0} {1} >/dev/null && sed -n 's/^summary://p' {0}",
                           file, command));
  return std::stod(run.output);
}

// These are not timed, so they run side by side.
double instruction_ratio(const std::string& command, const std::string& baseline) {
  auto baseline_count = std::async(std::launch::async, instructions_of, baseline, "baseline");
  const double count = instructions_of(command, "counts");
  return count / baseline_count.get();
}

Samples deep_figures(const Runs& runs) {
  Samples figures;
  for (const Run& run : runs) {
    const std::size_t label = run.output.find(kDeepFigureLabel);
    if (label == std::string::npos) fail("allocate-deep printed no time");
    figures.push_back(std::stod(run.output.substr(label + kDeepFigureLabel.size())));
  }
  return figures;
}

}  // namespace

int measure_sampling(const Plan& plan) {
  enter_scratch_folder();
  std::vector<Row> rows = {{"program", "untraced ms", "sampling adds", "by minima", "in instructions"}};
  for (const std::string language : {"lua", "scheme"}) {
    const std::string plain = "tally-" + language, traced = plain + " --mem-trace=trace";
    for (const Program& program : (language == "lua" ? lua_programs : scheme_programs)(plan.scale)) {
      if (!program.is_allocation_heavy) continue;
      const auto all = race_interpreters({plain, traced}, program, plan.runs);
      read_last_trace();
      const Samples without = times_of(all[0]), with = times_of(all[1]);
      rows.push_back(
          {language + ' ' + program.name, number(median(without), 0),
           percent_over(median(paired_ratios(with, without))), percent_over(minimum(with) / minimum(without)),
           percent_over(instruction_ratio(traced + ' ' + program.arguments, plain + ' ' + program.arguments))});
    }
  }
  print_table(rows, 1, plan.style);
  return 0;
}

int measure_native_tracing(const Plan& plan) {
  enter_scratch_folder();
  const std::string loop = fmt::format("/proc/{}/exe allocate-deep --scale {}", getpid(), plan.scale);
  const auto traced = [&](const char* unwinding, const char* blocks) {
    return fmt::format("TALLY_OPTIONS='--mem-trace=trace --mem-trace-sample=0 --mem-trace-unwind={}' {} {}", unwinding,
                       loop, blocks);
  };
  const auto all =
      race({loop + " malloc", fmt::format("{} {} malloc", kHeaptrack, loop), loop + " manual", traced("fp", "manual"),
            traced("dwarf", "manual"), loop + " object", traced("fp", "object"), traced("dwarf", "object")},
           plan.runs);
  read_last_trace();
  const auto added = [&](auto statistic, std::size_t plain, std::size_t recorded) {
    return statistic(deep_figures(all[recorded])) - statistic(deep_figures(all[plain]));
  };
  std::vector<Row> rows = {{"blocks", "recorder", "ns added", "by minima", "of heaptrack's"}};
  const auto add = [&](const char* blocks, const char* recorder, std::size_t plain, std::size_t recorded) {
    rows.push_back({blocks, recorder, number(added(median, plain, recorded), 0),
                    number(added(minimum, plain, recorded), 0),
                    multiple(added(median, plain, recorded) / added(median, 0, 1))});
  };
  add("malloc", "heaptrack", 0, 1);
  add("manual", "frame pointers", 2, 3);
  add("manual", "DWARF", 2, 4);
  add("object", "frame pointers", 5, 6);
  add("object", "DWARF", 5, 7);
  print_table(rows, 2, plan.style);
  return 0;
}

// What a recorder takes to start and to end is measured on an empty program, and left out.
int measure_lua_tracing(const Plan& plan) {
  struct Milliseconds {
    double untraced, added_by_heaptrack, added_by_tally;
  };
  enter_scratch_folder();
  const auto time_recorders = [&](const std::string& arguments) {
    const auto all = race({"lua5.4 " + arguments, fmt::format("{} lua5.4 {}", kHeaptrack, arguments),
                           "tally-lua " + arguments, "tally-lua --mem-trace=trace --mem-trace-sample=0 " + arguments},
                          plan.runs);
    const auto time = [&](std::size_t index) { return median(times_of(all[index])); };
    return Milliseconds{time(2), time(1) - time(0), time(3) - time(2)};
  };
  const Milliseconds fixed = time_recorders("/dev/null");
  std::vector<Row> rows = {{"program", "untraced ms", "Tally adds", "heaptrack adds", "of heaptrack's",
                            "ns an allocation", "bytes an event"}};
  for (const Program& program : lua_programs(plan.scale)) {
    const Milliseconds times = time_recorders(program.arguments);
    const double ours = times.added_by_tally - fixed.added_by_tally;
    const double theirs = times.added_by_heaptrack - fixed.added_by_heaptrack;
    const LastTrace last = read_last_trace();
    rows.push_back({program.name, number(times.untraced, 0), number(ours, 0), number(theirs, 0),
                    multiple(ours / theirs), number(ours * 1e6 / last.allocations, 0),
                    number(last.bytes / last.events, 2)});
  }
  print_table(rows, 1, plan.style);
  return 0;
}

}  // namespace tally::bench
