// tally-lua and tally-scheme, run on programs whose lines say what is allocated there.
#include <gtest/gtest.h>

#include <map>
#include <set>
#include <sstream>

#include "trace/recording.h"

namespace tally::test {
namespace {

struct Host {
  const char *program, *sites, *script;
};
constexpr Host kLua{LUA_PROGRAM, TEST_FOLDER "/sites.lua", TEST_FOLDER "/script.lua"};
constexpr Host kScheme{SCHEME_PROGRAM, TEST_FOLDER "/sites.scm", TEST_FOLDER "/script.scm"};

struct HostRun {
  // The program's argument is the path of the trace.
  HostRun(const Host& host, const char* source, const std::string& flags) {
    const ScratchPath file, stats;
    const std::string command =
        std::string("'") + host.program + "' --mem-stats=json --mem-stats-file=" + stats.path() +
        (flags.empty() ? "" : " --mem-trace=" + file.path()) + ' ' + flags + " '" + source + "' " + file.path();
    if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
    all = Recording::of_file(file.path());
    file_bytes = read_file(file.path()).size();
    report = read_file(stats.path());
  }

  [[nodiscard]] Counts reported(tally_space space) const {
    const std::size_t start =
        report.find('"' + std::string(tally_space_name(space)) + "\":{", report.find("\"spaces\""));
    Counts counts{};
    std::uint64_t* count = counts.data();
    for (const char* verb : {"\"allocated", "\"freed", "\"moved"}) {
      for (const std::string unit : {"_bytes\":", "_objects\":"}) {
        *count++ = std::stoull(report.substr(report.find(':', report.find(verb + unit, start)) + 1));
      }
    }
    return counts;
  }

  // The estimated blocks by "type at stack".
  [[nodiscard]] std::map<std::string, double> sites(bool leaks_only = false) const {
    std::map<std::uint32_t, std::pair<Life, double>> by_id;
    for (const Life& life : all.lives) {
      if (life.is_leak || !leaks_only) by_id.try_emplace(life.site, life, 0).first->second.second += life.weight;
    }
    std::map<std::string, double> named;
    for (const auto& [id, sum] : by_id)
      named[all.text(sum.first.of.type) + " at " + all.stack_of(sum.first)] += sum.second;
    return named;
  }

  Recording all;
  std::size_t file_bytes;
  std::string report;
};

// Lines that end in "expect COUNT SITE", where @ in the site is the line's own number.
std::map<std::string, double> expectations_in(const char* source) {
  std::map<std::string, double> expected;
  std::istringstream lines(read_file(source));
  int number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    const std::size_t start = line.find(" expect ");
    if (start == std::string::npos) continue;
    std::string site = line.substr(line.find(' ', start + 8) + 1);
    for (std::size_t at = 0; (at = site.find('@')) != std::string::npos;) site.replace(at, 1, std::to_string(number));
    expected[site] = std::stod(line.substr(start + 8));
  }
  return expected;
}

// A site matches if it starts so.
double blocks_at(const std::map<std::string, double>& sites, const std::string& start) {
  double blocks = 0;
  for (const auto& [site, count] : sites) blocks += (site + ' ').starts_with(start + ' ') ? count : 0;
  return blocks;
}

class TraceHost : public testing::TestWithParam<Host> {};
INSTANTIATE_TEST_SUITE_P(, TraceHost, testing::Values(kLua, kScheme),
                         [](const auto& test) { return test.index == 0 ? "Lua" : "Scheme"; });

TEST_P(TraceHost, AFullTraceHasTheRightSitesAndTotals) {
  for (const char* flags : {"--mem-trace-sample=0 --mem-trace-spaces=all",
                            "--mem-trace-sample=0 --mem-trace-spaces=all --gc-stress=20000"}) {
    const HostRun run(GetParam(), GetParam().sites, flags);
    for (int space = 0; space < TALLY_SPACE_METADATA; ++space) {
      EXPECT_EQ(run.all.counts[space], run.reported(static_cast<tally_space>(space))) << space << flags;
    }
    const auto expected = expectations_in(GetParam().sites);
    const auto sites = run.sites();
    EXPECT_GE(expected.size(), 6);
    for (const auto& [site, count] : expected) EXPECT_EQ(blocks_at(sites, site), count) << site;
    EXPECT_LE(run.file_bytes, 4 * run.all.events);

    double leaked = 0, garbage = 0;
    for (const auto& [site, count] : run.sites(true)) {
      leaked += site.contains(" at remember:") ? count : 0;
      garbage += site.contains(" at churn:") ? count : 0;
    }
    EXPECT_EQ(std::pair(leaked, garbage), std::pair(100.0, 0.0));
  }
}

TEST_P(TraceHost, SamplesHaveTheRightLines) {
  const auto sites = HostRun(GetParam(), GetParam().sites, "--mem-trace-sample=16K --mem-trace-seed=1").sites();
  int checked = 0;
  for (const auto& [site, count] : expectations_in(GetParam().sites)) {
    if (count < 100'000) continue;
    EXPECT_NEAR(blocks_at(sites, site) / count, 1, 0.35) << site;
    ++checked;
  }
  EXPECT_EQ(checked, 2);
}

TEST_P(TraceHost, AScriptRunsItsOwnTrace) {
  const HostRun run(GetParam(), GetParam().script, "");
  EXPECT_TRUE(run.all.is_complete && run.all.run.began_mid_run);
  EXPECT_EQ(run.all.steps, (std::vector<std::string>{"request", ""}));
  std::set<std::string> kept;
  for (const Life& life : run.all.lives) {
    if (!life.is_leak || !run.all.stack_of(life).starts_with("make:")) continue;
    kept.insert(run.all.owner_of(life) + " step " + std::to_string(life.step) + " uses " + std::to_string(life.reads) +
                std::to_string(life.writes));
  }
  EXPECT_EQ(kept,
            (std::set<std::string>{"outer/inner step 1 uses 00", "outer step 1 uses 11", "adopted step 2 uses 00"}));
}

}  // namespace
}  // namespace tally::test
