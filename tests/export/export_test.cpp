#include <gtest/gtest.h>

#include <map>
#include <random>

#include "analysis/bounded_tree.h"
#include "export/formats.h"
#include "support/scratch_folder.h"

namespace tally::tool {
namespace {

using Lines = std::vector<std::string>;

// main calls keep and churn. The peak, 600 bytes at 2 ms, is not the end.
constexpr std::string_view kSmall =
    "v 10400 3\nX demo #1\nI 1000 10\ns 4 main\ns 8 /src/a.c\ns 4 keep\ns 5 churn\n"
    "i 10 0 1 2 3\ni 20 0 3 2 a\ni 30 0 4 2 14\nt 1 0\nt 2 1\nt 3 1\na 64 2\na 1f4 3\n"
    "+ 0\nc 2\n+ 1\n- 1\nc 5\n+ 0\nc 9\n";

class Export : public testing::Test {
 protected:
  void record(std::string_view trace) {
    request_.trace_path = folder_.path("trace");
    std::ofstream(request_.trace_path) << trace;
  }

  void record_function(std::string_view name) {
    record(fmt::format("v 10400 3\ns {:x} {}\ni 1 0 1\nt 1 0\na 8 1\n+ 0\nc 1\n", name.size(), name));
  }

  Lines lines(void (*format)(const Request&, Output&)) {
    Output output(folder_.path("out"), Compression::kNone);
    format(request_, output);
    output.commit();
    return folder_.lines("out");
  }

  // Each massif snapshot as "TIME BYTES TREE".
  Lines snapshots() {
    Lines found;
    for (const std::string& line : lines(export_massif)) {
      const std::string value = line.substr(line.find('=') + 1);
      if (line.starts_with("time=")) found.push_back(value);
      if (line.starts_with("mem_heap_B=") || line.starts_with("heap_tree=")) found.back() += " " + value;
    }
    return found;
  }

  test::ScratchFolder folder_;
  Request request_;
};

TEST_F(Export, FoldedStacksLeaveOutZeros) {
  record(kSmall);
  request_.chosen_cost = &cost_kind("peak");
  EXPECT_EQ(lines(export_folded), (Lines{"main (a.c:3);keep (a.c:10) 100", "main (a.c:3);churn (a.c:20) 500"}));
  request_.chosen_cost = &cost_kind("leaked");
  EXPECT_EQ(lines(export_folded), Lines{"main (a.c:3);keep (a.c:10) 200"});
}

TEST_F(Export, MassifHasThePeakAndTheEnd) {
  record(kSmall);
  EXPECT_EQ(snapshots(), (Lines{"0 100 empty", "1 100 detailed", "2 600 peak", "3 100 detailed", "5 200 empty",
                                "9 200 empty", "9 200 detailed"}));
}

TEST_F(Export, AFilterAppliesToTheCourseOfTheRunToo) {
  record(kSmall);
  request_.profile.filter.excluded_frames = {"churn"};
  EXPECT_EQ(std::ranges::count(snapshots(), "5 200 peak"), 1);
  const Lines events = lines(export_heaptrack);
  EXPECT_EQ(Lines(std::ranges::find(events, "a 0 0"), events.end()),
            (Lines{"a 0 0", "a 64 2", "+ 1", "c 5", "+ 1", "c 9", "c 9"}));
}

TEST_F(Export, MassifStaysSmallOnALongRun) {
  std::string trace(kSmall);
  for (int time = 10; time < 50'000; ++time) trace += fmt::format("+ 0\nc {:x}\n", time);
  record(trace);
  const Lines all = snapshots();
  const auto trees = std::ranges::count_if(all, [](const std::string& one) { return !one.ends_with("empty"); });
  EXPECT_LE(all.size(), 120U);
  EXPECT_GE(trees, 8);
  EXPECT_LE(trees, 18);
}

TEST_F(Export, CsvCellsNeverBeginAFormula) {
  const std::map<std::string, std::string> cells{
      {"=1+2", R"("'=1+2")"},  {"+1", R"("'+1")"},     {"-1", R"("'-1")"},
      {"@x", R"("'@x")"},      {"  =1", R"("  '=1")"}, {"a;=1", R"("a;'=1")"},
      {"\t=1", R"("\x09=1")"}, {"a-b", R"("a-b")"},    {"\"a\",\xff", R"("""a"",\xff")"}};
  for (const auto& [name, cell] : cells) {
    record_function(name);
    EXPECT_EQ(lines(export_csv).at(1), cell + R"(,"",,"",1,8,0,8,8,1,0,0,0,0,0,0,false)");
  }
}

TEST_F(Export, LineFormatsEscapeWhatTheyReserve) {
  record_function("a;b#c\rd\xff 12");
  EXPECT_EQ(lines(export_folded), Lines{R"(a\x3bb#c\x0dd\xff\x2012 1)"});
  EXPECT_EQ(lines(export_massif).back(), R"( n0: 8 0x0: a;b\x23c\x0dd\xff 12)");
  EXPECT_EQ(std::ranges::count(lines(export_heaptrack), R"(s 11 a;b#c\x0dd\xff 12)"), 1);
}

TEST_F(Export, NoNameEndsTheScriptThatHoldsIt) {
  record_function("</script><!--");
  const Lines page = lines(export_html);
  const auto data =
      std::ranges::find_if(page, [](const auto& line) { return line.starts_with("<script id=\"data\""); });
  ASSERT_NE(data, page.end());
  EXPECT_EQ(data->rfind('<'), 0U);
  EXPECT_NE(data->find(R"("\u003c/script>\u003c!--")"), std::string::npos);
}

using Path = std::vector<PlaceId>;

// `sums` has the bytes under every path that starts a stack.
void expect_heaviest(const std::vector<Branch>& calls, std::map<Path, std::int64_t> sums, std::size_t most_calls) {
  const std::size_t all = sums.size();
  std::vector<Path> paths(calls.size());
  std::map<Path, std::int64_t> folded;
  std::int64_t lightest = sums.at({});
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const Branch& call = calls[index];
    paths[index] = paths[call.parent];
    if (call.folded != 0) {
      folded[paths[index]] += call.costs.bytes;
      continue;
    }
    if (index != 0) paths[index].push_back(call.place());
    EXPECT_EQ(call.costs.bytes, sums.at(paths[index]));
    lightest = std::min(lightest, call.costs.bytes);
    sums.erase(paths[index]);
  }
  EXPECT_EQ(all - sums.size(), std::min(all, most_calls));
  for (const auto& [path, bytes] : sums) {
    EXPECT_LE(bytes, lightest);
    const Path parent(path.begin(), path.end() - 1);
    if (!sums.contains(parent)) folded[parent] -= bytes;
  }
  for (const auto& [path, unexplained] : folded) EXPECT_EQ(unexplained, 0);
}

TEST_F(Export, BoundedTreesKeepTheHeaviestCallsAndLoseNothing) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::string trace = "v 10400 3\n";
    for (int id = 1; id <= 4; ++id) trace += fmt::format("s 2 f{0}\ni {0} 0 {0}\n", id);
    for (unsigned id = 1; id <= 50; ++id) {
      trace += fmt::format("t {} {:x}\na {:x} {:x}\n+ {:x}\n", 1 + random() % 4, random() % id, 1 + random() % 99, id,
                           id - 1);
    }
    record(trace + "c 1\n");
    const Profile profile = request_.load();
    const Breakdown breakdown({}, profile);
    std::map<Path, std::int64_t> outward;
    std::map<Path, std::int64_t> inward;
    for (const StackCosts& stack : breakdown.stacks()) {
      const Path path = breakdown.tree().path(stack.node);
      for (std::ptrdiff_t length = 0; length <= std::ssize(path); ++length) {
        outward[{path.begin(), path.begin() + length}] += stack.costs.bytes;
        inward[{path.rbegin(), path.rbegin() + length}] += stack.costs.bytes;
      }
    }
    const TreeBounds bounds{.kinds = {&cost_kind("bytes")}, .most_branches = 1 + random() % 80};
    expect_heaviest(callee_tree(breakdown, bounds), inward, bounds.most_branches);
    expect_heaviest(caller_tree(breakdown, bounds), outward, bounds.most_branches);
    expect_heaviest(site_tree(breakdown.places(), breakdown.walker(), charged_stacks(profile), bounds), outward,
                    bounds.most_branches);
  }
}

}  // namespace
}  // namespace tally::tool
