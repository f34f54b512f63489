#include "commands/programs.h"

#include <fmt/core.h>

#include <cmath>

#include "rivals/rival.h"

namespace tally::bench {
namespace {

// For a program whose work is multiplied by about `base` with each step of its size.
double steps(double scale, double base) { return std::log(scale) / std::log(base); }

// Gives a function that makes a program of `folder`/scheme.
auto scheme_programs_in(const char* folder) {
  return [folder](const char* name, double size, bool is_allocation_heavy = true) {
    return Program{fmt::format("{} {:.0f}", name, size),
                   fmt::format(R"("$SOURCE/{}/scheme/{}.scm" {:.0f})", folder, name, size), is_allocation_heavy};
  };
}

}  // namespace

std::vector<Program> lua_programs(double scale) {
  std::vector<Program> programs;
  for (const char* name : {"trees", "closures", "strings", "records", "coroutines", "luacheck"}) {
    programs.push_back({name, fmt::format(R"(-e SCALE={} "$SOURCE/benchmarks/lua/{}.lua")", scale, name)});
  }
  return programs;
}

std::vector<Program> scheme_programs(double scale) {
  const auto sized = scheme_programs_in("examples");
  return {sized("trees", 16 + steps(scale, 2)),
          sized("symbolic", 9 + steps(scale, 3)),
          sized("closures", 27 + steps(scale, 1.6)),
          sized("flonums", 350 * std::sqrt(scale)),
          sized("word-index", 100 + 2900 * scale),
          sized("calls", 32 + steps(scale, 1.7), false),
          sized("generators", 12 + steps(scale, 2), false)};
}

std::vector<Program> scheme_styles(double scale) {
  const auto sized = scheme_programs_in("benchmarks");
  return {sized("alists", 100'000 * scale),           sized("control", 50'000 * scale),
          sized("evaluator", 24 + steps(scale, 1.6)), sized("floats", 150 * std::sqrt(scale)),
          sized("printing", 1 + 99 * scale),          sized("recursion", 300'000 * scale),
          sized("sorting", 30'000 * scale),           sized("strings", 30'000 * scale),
          sized("tables", 100'000 * scale),           sized("vectors", 500 * std::sqrt(scale))};
}

std::vector<Runs> race_interpreters(const std::vector<std::string>& interpreters, const Program& program,
                                    unsigned runs) {
  std::vector<std::string> commands = interpreters;
  for (std::string& command : commands) command += ' ' + program.arguments;
  std::vector<Runs> all = race(commands, runs);
  for (const Runs& series : all) {
    for (const Run& run : series) {
      if (run.output != all[0][0].output) fail("the interpreters disagree on " + program.name);
    }
  }
  return all;
}

}  // namespace tally::bench
