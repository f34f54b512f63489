// Whole runs of Lua programs, start-up and exit included, under lua5.4 and under tally-lua.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "commands/commands.h"

namespace tally::bench {
namespace {

struct Interpreter {
  const char* name;
  const char* command;
};
constexpr std::array kInterpreters = {
    Interpreter{"lua5.4", "exec lua5.4"},
    Interpreter{"lua5.4 on mimalloc", "LD_PRELOAD=" MIMALLOC_SONAME " exec lua5.4"},
    Interpreter{"tally-lua", "exec \"$TALLY_LUA\" --mem-stats --mem-stats-file=/dev/null"}};
constexpr std::array kPrograms = {"trees", "closures", "strings", "records", "coroutines", "luacheck"};

struct LuaRuns {
  std::vector<double> milliseconds, rss_mib;
};

// Gives the number that the program printed. The child reads its own peak RSS, since getrusage includes this process's.
long long run_once(const Interpreter& interpreter, const char* program, double scale, LuaRuns& series) {
  const std::string command = fmt::format(
      R"lua({} -e 'SCALE = {} dofile(os.getenv("TALLY_LUA_PROGRAMS") .. "/{}.lua")
                   print(io.open("/proc/self/status"):read("a"):match("VmHWM:%s*(%d+)"))')lua",
      interpreter.command, scale, program);
  const auto begin = std::chrono::steady_clock::now();
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) fail("cannot start a process");
  long long checksum = 0;
  double rss_kib = 0;
  const int fields = std::fscanf(pipe, "%lld %lf", &checksum, &rss_kib);
  if (pclose(pipe) != 0 || fields != 2) fail(fmt::format("{} failed under {}", program, interpreter.name));
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - begin;
  series.milliseconds.push_back(elapsed.count());
  series.rss_mib.push_back(rss_kib / 1024);
  return checksum;
}

std::array<LuaRuns, kInterpreters.size()> run_interleaved(const char* program, double scale, unsigned runs) {
  std::array<LuaRuns, kInterpreters.size()> all;
  std::optional<long long> expected;
  for (unsigned run = 0; run < runs; run++) {
    for (std::size_t turn = 0; turn < all.size(); turn++) {
      const std::size_t index = (run + turn) % all.size();
      const long long checksum = run_once(kInterpreters[index], program, scale, all[index]);
      if (checksum != expected.value_or(checksum)) fail(fmt::format("the interpreters disagree on {}", program));
      expected = checksum;
    }
  }
  return all;
}

}  // namespace

int compare_lua(double scale, unsigned runs, TableStyle style) {
  // Through the environment, so that the shell sees no path.
  setenv("TALLY_LUA", TALLY_LUA, /*replace=*/0);
  setenv("TALLY_LUA_PROGRAMS", TALLY_LUA_PROGRAMS, /*replace=*/0);

  std::vector<Row> rows = {{"program", "interpreter", "median ms", "ratio", "min ms", "ratio", "peak RSS MiB"}};
  std::array<double, kInterpreters.size()> median_logs{};
  std::array<double, kInterpreters.size()> min_logs{};
  for (const char* program : kPrograms) {
    const auto all = run_interleaved(program, scale, runs);
    for (std::size_t index = 0; index < all.size(); index++) {
      const std::vector<double>& times = all[index].milliseconds;
      const double median_ratio = median(times) / median(all[0].milliseconds);
      const double min_ratio = std::ranges::min(times) / std::ranges::min(all[0].milliseconds);
      median_logs[index] += std::log(median_ratio);
      min_logs[index] += std::log(min_ratio);
      rows.push_back({index == 0 ? program : "", kInterpreters[index].name, fmt::format("{:.0f}", median(times)),
                      fmt::format("{:.2f}x", median_ratio), fmt::format("{:.0f}", std::ranges::min(times)),
                      fmt::format("{:.2f}x", min_ratio), fmt::format("{:.1f}", median(all[index].rss_mib))});
    }
  }
  const auto mean = [](double logs) { return fmt::format("{:.3f}x", std::exp(logs / kPrograms.size())); };
  for (std::size_t index = 1; index < kInterpreters.size(); index++) {
    rows.push_back({index == 1 ? "geometric mean" : "", kInterpreters[index].name, "", mean(median_logs[index]), "",
                    mean(min_logs[index])});
  }
  print_table(rows, 2, style);
  return 0;
}

}  // namespace tally::bench
