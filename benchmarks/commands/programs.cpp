#include "commands/programs.h"

#include <fmt/core.h>

#include <cmath>

#include "rivals/rival.h"

namespace tally::bench {

std::vector<Program> lua_programs(double scale) {
  std::vector<Program> programs;
  for (const char* name : {"trees", "closures", "strings", "records", "coroutines", "luacheck"}) {
    programs.push_back({name, fmt::format(R"(-e SCALE={} "$SOURCE/benchmarks/lua/{}.lua")", scale, name)});
  }
  return programs;
}

std::vector<Program> scheme_programs(double scale) {
  // For a program whose work is multiplied by about `base` with each step of its size.
  const auto steps = [scale](double base) { return std::log(scale) / std::log(base); };
  const auto sized = [](const char* name, double size, bool is_allocation_heavy = true) {
    return Program{fmt::format("{} {:.0f}", name, size),
                   fmt::format(R"("$SOURCE/examples/scheme/{}.scm" {:.0f})", name, size), is_allocation_heavy};
  };
  return {sized("trees", 16 + steps(2)),
          sized("symbolic", 9 + steps(3)),
          sized("closures", 27 + steps(1.6)),
          sized("flonums", 350 * std::sqrt(scale)),
          sized("word-index", 100 + 2900 * scale),
          sized("calls", 32 + steps(1.7), false),
          sized("generators", 12 + steps(2), false)};
}

std::vector<Program> scheme_styles(double scale) {
  const auto sized = [](const char* name, double size) {
    return Program{fmt::format("{} {:.0f}", name, size),
                   fmt::format(R"("$SOURCE/benchmarks/scheme/{}.scm" {:.0f})", name, size)};
  };
  return {sized("alists", 100'000 * scale),
          sized("control", 50'000 * scale),
          sized("evaluator", 24 + std::log(scale) / std::log(1.6)),
          sized("floats", 150 * std::sqrt(scale)),
          sized("printing", 1 + 99 * scale),
          sized("recursion", 300'000 * scale),
          sized("sorting", 30'000 * scale),
          sized("strings", 30'000 * scale),
          sized("tables", 100'000 * scale),
          sized("vectors", 500 * std::sqrt(scale))};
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
