#include <fmt/core.h>

#include <random>

#include "analysis/bounded_tree.h"
#include "analysis/size_histogram.h"
#include "analysis/step_growth.h"
#include "analysis/timeline.h"
#include "analysis/waste.h"
#include "io/errors.h"
#include "tool/support.h"

namespace tally::test {
namespace {

class BadInput : public ToolTest {
 protected:
  // Every analysis, in this process, so that thousands of files take a second. Nothing if the file is refused.
  [[nodiscard]] std::optional<tool::Profile> analyse(const std::string& bytes) const {
    write("t", bytes);
    const tool::ProfileOptions options{.read = {.is_repeat = true}};
    tool::Timeline timeline;
    tool::StepGrowth growth({});
    tool::WasteFinder waste({});
    try {
      tool::Profile profile = load_profile(folder_.path("t"), options, {&timeline, &growth, &waste});
      const tool::Breakdown breakdown({}, profile);
      const tool::TreeBounds bounds{.kinds = {&tool::cost_kind("bytes")}};
      EXPECT_EQ(callee_tree(breakdown, bounds).front().costs.bytes, caller_tree(breakdown, bounds).front().costs.bytes);
      return profile;
    } catch (const tool::Error& error) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, folder_.path("t"), error.what());
      return std::nullopt;
    }
  }
};

std::string long_recording() {
  std::string lines = "v 10400 3|X app|I 1000 10|s 4 main|s 3 a.c|i 10 1 1 2 3 1 2 4|t 1 0|t 1 1|a 10 1|a 2a 2|c 1";
  for (int round = 0; round < 30; ++round) lines += "|+ 0|+ 1|- 1";
  return heaptrack_file(lines + "|R 5|c 2");
}

std::string chunked_trace() {
  TraceBuilder trace;
  const std::uint32_t site = trace.site("main:1 f:2");
  for (int chunk = 0; chunk < 5; ++chunk) {
    trace.allocate(site, 8);
    trace.end_chunk();
  }
  return trace.finish();
}

TEST_F(BadInput, ADamagedHeaptrackFileGetsAnErrorThatNamesTheLine) {
  std::string deep = "i 1 0", inlined = "s 1 f|i 1 0";
  for (int depth = 0; depth <= 8192; ++depth) deep += fmt::format("|t 1 {:x}", depth);
  for (int depth = 0; depth <= 256; ++depth) inlined += " 1 1 1";
  for (const auto& [lines, message] : std::map<std::string, std::string>{
           {"+ 0", "line 2: allocation 0 is not defined"},
           {"a 8 0|- ffffffff", "line 3: allocation ffffffff is not defined"},
           {"a 8 0|+ 0|- 0|- 0", "line 5: allocation 0 is freed more often"},
           {"a 8 1", "line 2: stack 1 is not defined"},
           {"t 1 0", "line 2: frame 1 is not defined"},
           {"i 1 0|t 1 1", "line 3: parent stack 1 is not defined"},
           {"i 1 0|t 1 2|t 1 1", "line 3: parent stack 2 is not defined"},
           {"i 1 0 7", "line 2: string 7 is not defined"},
           {"s ffffffffffff f", "line 2: a string claims 281474976710655 bytes and has 1"},
           {"s 1 fg", "line 2: a string claims 1 bytes and has 2"},
           {"a 10000000000000000 0", "line 2: a number has more than 64 bits"},
           {"a ffffffffffffffff 0", "line 2: the number ffffffffffffffff is absurdly large"},
           {"a 1fffffffffffffff 0|+ 0|+ 0", "line 4: the sizes add up"},
           {"c ffffffffffffff", "line 2: the number"},
           {"a 8", "line 2: a number is missing"},
           {"a 8 0|+ 0z", "line 3: there is junk"},
           {"? 1", "line 2: no record begins with byte 0x3f"},
           {"v 10400 3", "line 2: a second recording"},
           {"x 4 /app", "heaptrack_interpret"},
           {deep, "line 8195: a stack is more than 8192 frames deep"},
           {inlined, "line 3: a frame has more than 256 inlined calls"},
           {"X " + std::string(20 << 20, 'x'), "line 2: the line is longer than 16 MiB"}}) {
    write("t", heaptrack_file("v 10400 3|" + lines));
    expect_error("report t", 1, message);
  }
}

TEST_F(BadInput, FilesOfTheWrongKindAreNamedAsSuch) {
  std::string newer = chunked_trace(), damaged = newer;
  newer[trace::kMagic.size()] = 9;
  damaged[40] ^= 1;
  for (const auto& [bytes, message] : std::map<std::string, std::string>{{"", "t is empty"},
                                                                         {"hello\n", "neither a Tally trace nor"},
                                                                         {"very\n", "neither a Tally trace nor"},
                                                                         {"v 10700 4\n", "version 4 is too new"},
                                                                         {"v 10000\n", "version 0 is too old"},
                                                                         {"\x1f\x8bgarbage", "damaged near byte"},
                                                                         {newer, "needs a newer Tally"},
                                                                         {damaged, "t: in the chunk at byte 12"}}) {
    write("t", bytes);
    for (const char* command : {"report t", "diff t t", "blocks t"}) expect_error(command, 1, message);
  }
  expect_error("report absent", 1, "cannot open absent: No such file");
  expect_error("report .", 1, "cannot read .: Is a directory");
}

TEST_F(BadInput, ACutFileIsReadAsFarAsItGoesAndFlagged) {
  write("plain", long_recording());
  ASSERT_EQ(shell("gzip <plain >gz && zstd <plain >zst").status, 0);
  for (const std::string& whole : {read("plain"), read("gz"), read("zst"), chunked_trace()}) {
    // Before its first event, a plain file that is cut between lines looks like a short whole one.
    const std::size_t first = whole.starts_with("v") ? whole.find('+') + 1 : 1;
    std::int64_t allocations = 0;
    for (std::size_t length = first; length < whole.size(); ++length) {
      const std::optional<tool::Profile> profile = analyse(whole.substr(0, length));
      ASSERT_TRUE(profile || allocations == 0) << length;
      if (!profile) continue;
      EXPECT_FALSE(profile->trace.run.is_complete) << length;
      EXPECT_GE(profile->total.allocations, std::exchange(allocations, profile->total.allocations));
    }
    EXPECT_EQ(allocations, analyse(whole)->total.allocations);
    EXPECT_TRUE(analyse(whole)->trace.run.is_complete);
  }
  const Outcome outcome = shell("head -c 200 plain >cut; tally report cut --json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(Json::parse(outcome.out)["complete"], false);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "cut is cut short", outcome.err);
}

TEST_F(BadInput, RandomDamageIsRefusedOrSurvived) {
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kRounds = 600;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes = long_recording();
    constexpr std::string_view kLikely = "0123f \n+-tias";
    bytes[random() % 120] = round % 4 == 0 ? static_cast<char>(random()) : kLikely[random() % kLikely.size()];
    refused += analyse(bytes) ? 0 : 1;
  }
  EXPECT_GT(refused, kRounds / 4);
  EXPECT_LT(refused, kRounds);
}

// A checksum stops random damage to a Tally trace, so these have valid chunks round senseless records.
TEST_F(BadInput, SenselessRecordsAreRefusedOrSurvived) {
  std::mt19937_64 random(1);
  const auto number = [&] { return random() % 8 != 0 ? random() % 3 : random() >> random() % 64; };
  int survived = 0;
  for (int round = 0; round < 400; ++round) {
    TraceBuilder trace(number(), round % 4 == 0 ? 1 : 0);
    const std::uint32_t site = trace.site("f:1 g:2", round % 2 == 0 ? kCollected : SiteKind{});
    for (int record = 0; record < 6; ++record) {
      trace.encoder.set_time(number());
      auto block = trace.allocate(site, number());
      trace::Fields fields;
      const auto kind = static_cast<trace::Record>(0x40 + random() % 0x17);
      const bool has_reals = kind == trace::Record::kTotals || kind == trace::Record::kRemains;
      fields.number(number() % 2).number(0);
      for (auto left = random() % 9; left != 0; --left) {
        has_reals ? fields.real(static_cast<double>(number())) : fields.number(number());
      }
      trace.encoder.record(kind, fields);
      trace.use(block);
      trace.move(block);
      if (random() % 2 == 0) trace.free(block, static_cast<FreeCause>(random() % trace::kFreeCauses));
    }
    survived += analyse(trace.finish()) ? 1 : 0;
  }
  EXPECT_GT(survived, 40);
}

TEST_F(BadInput, WrongUsageGetsStatusTwoAndSaysWhatWouldBeRight) {
  write("t", long_recording());
  for (const auto& [arguments, message] :
       std::map<std::string, std::string>{{"", "Usage"},
                                          {"explain t", "explain"},
                                          {"report", "TRACE is required"},
                                          {"report t --color", "--color"},
                                          {"report t --by colour", "--by: 'colour' is not one of site|stack"},
                                          {"report t --cost price", "the costs are allocations, bytes"},
                                          {"report t --top -1", "not a whole number"},
                                          {"report t --from soon", "--from: 'soon' is not a time"},
                                          {"report t --from 2s --to 1s", "--from is later than --to"},
                                          {"report t --step 9-3", "not a step such as 7"},
                                          {"report t --fail-if leaked", "quote it for the shell"},
                                          {"report t --fail-if 'leaked>lots'", "'lots' is not a size"},
                                          {"report t --fail-if 'leaked>'", "'' is not a size"},
                                          {"report t --fail-if 'leaked>5%'", "only `tally diff`"},
                                          {"diff t", "give a second trace"},
                                          {"diff - --steps 1,2", "needs a file and not a pipe"},
                                          {"blocks t --address xyz", "not an address"},
                                          {"blocks t --at 1s", "--at needs --address"},
                                          {"symbolize t", "--output is required"}}) {
    expect_error(arguments, 2, message);
  }
  for (const char* command : {"", "report", "diff", "blocks", "symbolize"}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "Examples:\n  tally", text(fmt::format("{} --help", command)));
  }
}

TEST_F(BadInput, AFailedWriteIsReportedAndKeepsTheEarlierFile) {
  const std::string whole = chunked_trace();
  write("t", whole);
  write("damaged", whole + std::string(20, 'x'));
  write("earlier", "precious");
  expect_error("report t >/dev/full", 1, "cannot write standard output");
  expect_error("symbolize t -o absent/out", 1, "cannot write absent/out");
  expect_error("symbolize damaged -o earlier", 1, "its header is damaged");
  // TSan writes a temporary file before `main`, unless there is no folder for it.
  EXPECT_EQ(shell("(ulimit -f 0; TMPDIR=absent tally symbolize t -o earlier)").status, 1);
  EXPECT_EQ(read("earlier"), "precious");
  EXPECT_EQ(shell("ls").out, "damaged\nearlier\nerr\nout\nt\n");
  EXPECT_EQ(text("symbolize t -o -"), whole);
}

}  // namespace
}  // namespace tally::test
