#include "api/options.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "api/options_table.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string error_for(const std::string& word) {
  return tally_options_offer(make_options().get(), word.c_str()) == TALLY_OFFER_BAD_VALUE ? tally_last_error() : "";
}

TEST(Flags, SizesAreBinaryInEverySpelling) {
  for (const char* size : {"64M", "64m", "64MiB", "64mb", "64MB", "65536k", "67108864", "67108864B", " 64 MiB\r\n"}) {
    EXPECT_EQ(make_options({std::string("--mem-limit=") + size})->gc.limit_bytes, 64 * kMiB) << size;
  }
  EXPECT_EQ(make_options({"--mem-limit=1.5G"})->gc.limit_bytes, 1536 * kMiB);
  EXPECT_EQ(make_options({"--mem-limit=2T"})->gc.limit_bytes, 2 * kMiB * kMiB);
  EXPECT_EQ(make_options({"--mem-limit=1048577"})->gc.limit_bytes, kMiB + 1);
}

TEST(Flags, ABadValueIsNamedWithItsFlagAndWhatWouldBeRight) {
  struct Case {
    std::string flag;
    std::vector<std::string> values;
    std::string advice;
  };
  const std::vector<Case> cases{
      {"--mem-limit",
       {"", "lots", "64", "1023K", "-5M", "1,5G", "1.5.1G", "64X", "64Mi", "64MM", "M", "1e9", "nan", "inf", "0x100000",
        "2000000.5", "257T", "18446744073709551617", "99999999999999999999G"},
       "from 1M to 256T"},
      {"--mem-stats", {"", "xml", "out.json"}, "text or json"},
      {"--mem-stats-file", {"", " "}, "a path"},
      {"--mem-stats-interval", {"", "0", "0.5ms", "-1s", "25h", "1x", "s", "nan", "1s1"}, "from 1ms to 24h"},
      {"--mem-metrics-file", {"", " "}, "a path"},
      {"--gc-log", {""}, "a path"},
      {"--gc-log-format", {"csv"}, "text or json"},
      {"--gc-threads", {"0", "65", "-1", "2.5", "two", "4294967297"}, "from 1 to 64"},
      {"--gc-trigger",
       {"sometimes", "every", "every:0", "growth:", "growth:0", "occupancy:0", "occupancy:101", "never:1"},
       "every:N"},
      {"--gc-nursery", {"moving"}, "auto, in-place, copying or none"},
      {"--gc-stress", {"", "-1", "1k", "18446744073709551615"}, "a whole number"},
      {"--gc-verify", {"0"}, "no value"},
  };
  for (const auto& [flag, values, advice] : cases) {
    for (const std::string& value : values) {
      EXPECT_THAT(error_for(std::string(flag).append("=").append(value)),
                  AllOf(HasSubstr(flag), HasSubstr(std::string("'").append(value).append("'")), HasSubstr(advice)));
    }
  }
  EXPECT_THAT(error_for("--mem-limit"), HasSubstr("--mem-limit needs a value after '='"));
}

TEST(Flags, AnUnknownFlagGetsTheNearestOrTheList) {
  EXPECT_EQ(error_for("--mem-stat"), "unknown flag --mem-stat; did you mean --mem-stats?");
  EXPECT_EQ(error_for("--gc-thraeds=2"), "unknown flag --gc-thraeds; did you mean --gc-threads?");
  EXPECT_THAT(error_for("--gc-harder"), AllOf(HasSubstr("--gc-harder"), HasSubstr("--mem-limit, --mem-stats,")));
}

TEST(Flags, AnErrorKeepsItsAdviceAndHoldsNoControlCodes) {
  EXPECT_THAT(error_for("--gc-nursery=\x1b[2J%s"), HasSubstr("'\\x1b[2J%s'"));
  EXPECT_THAT(error_for("--gc-nursery=" + std::string(4096, 'x')), HasSubstr("auto, in-place, copying or none"));
  EXPECT_EQ(error_for("--gc-nursery=" + std::string(4097, 'x')), "the value of --gc-nursery is longer than 4096 bytes");
  EXPECT_THAT(error_for("--gc-" + std::string(kMiB, 'x')), HasSubstr("--gc-verify"));
}

TEST(Flags, TriggersTakeAmountsOrDefaults) {
  const auto trigger = [](const std::string& name) {
    const TriggerConfig config = make_options({"--gc-trigger=every:9", "--gc-trigger=" + name})->gc.trigger;
    return std::pair(config.kind, config.amount);
  };
  using Expected = std::pair<TriggerKind, std::uint64_t>;
  EXPECT_EQ(trigger("adaptive"), Expected(TriggerKind::kAdaptive, 0));
  EXPECT_EQ(trigger("growth"), Expected(TriggerKind::kGrowth, 8 * kMiB));
  EXPECT_EQ(trigger("growth:512K"), Expected(TriggerKind::kGrowth, 512 * kKiB));
  EXPECT_EQ(trigger("occupancy"), Expected(TriggerKind::kOccupancy, 70));
  EXPECT_EQ(trigger("occupancy:45%"), Expected(TriggerKind::kOccupancy, 45));
  EXPECT_EQ(trigger("every:1000"), Expected(TriggerKind::kEvery, 1000));
  EXPECT_EQ(trigger("never"), Expected(TriggerKind::kNever, 0));
}

TEST(Flags, StressIsThinningWhenBareAndOffAtZero) {
  EXPECT_EQ(make_options({"--gc-stress"})->gc.stress_interval, GcConfig::kStressThinning);
  EXPECT_EQ(make_options({"--gc-stress", "--gc-stress=0"})->gc.stress_interval, 0);
}

TEST(Flags, AStatsFileAsksForTheReportAndKeepsItsFormat) {
  EXPECT_FALSE(make_options()->reports.stats.enabled);
  EXPECT_TRUE(make_options({"--mem-stats-file=a"})->reports.stats.enabled);
  for (const Flags& flags :
       {Flags{"--mem-stats=json", "--mem-stats-file=a=b"}, Flags{"--mem-stats-file=a=b", "--mem-stats=json"}}) {
    const OutputConfig stats = make_options(flags)->reports.stats;
    EXPECT_EQ(stats.format, TALLY_REPORT_JSON);
    EXPECT_EQ(stats.path, "a=b");
  }
}

TEST(Flags, OtherWordsAreNotMine) {
  for (const char* word : {"", "-", "--", "-e", "--help", "--memory", "--gc", "-gc-log", "mem-stats", "file.scm"}) {
    EXPECT_EQ(tally_options_offer(make_options().get(), word), TALLY_OFFER_NOT_MINE) << word;
  }
}

TEST(Flags, SetTakesANameWithoutDashes) {
  const Options options = make_options();
  EXPECT_EQ(tally_options_set(options.get(), "gc-verify", nullptr), TALLY_OK);
  EXPECT_TRUE(options->gc.verify);
  EXPECT_EQ(tally_options_set(options.get(), "--gc-verify", nullptr), TALLY_ERROR_INVALID);
  EXPECT_THAT(tally_last_error(), HasSubstr("without its dashes"));
  EXPECT_EQ(tally_options_set(options.get(), nullptr, "1"), TALLY_ERROR_INVALID);
  EXPECT_EQ(tally_options_set(nullptr, "gc-verify", nullptr), TALLY_ERROR_INVALID);
}

TEST(Flags, HelpListsEveryFlagWithinEightyColumns) {
  const std::string help = tally_options_help();
  for (const Flag& flag : all_flags()) EXPECT_THAT(help, HasSubstr("  --" + std::string(flag.name)));
  for (std::size_t start = 0; start < help.size(); start = help.find('\n', start) + 1) {
    EXPECT_LE(help.find('\n', start) - start, 80);
  }
}

TEST(LastError, BelongsToItsThreadAndOutlivesASuccess) {
  error_for("--gc-threads=mine");
  std::thread([] {
    EXPECT_STREQ(tally_last_error(), "");
    error_for("--gc-threads=theirs");
  }).join();
  make_options({"--gc-threads=2"});
  EXPECT_THAT(tally_last_error(), HasSubstr("mine"));
}

class CommandLine : public testing::Test {
 protected:
  void SetUp() override { unsetenv("TALLY_OPTIONS"); }
  void TearDown() override { unsetenv("TALLY_OPTIONS"); }

  // Gives the words that are left.
  std::vector<std::string> parse(std::vector<std::string> words, tally_status expected = TALLY_OK) {
    std::vector<char*> argv(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
    int argc = static_cast<int>(words.size());
    EXPECT_EQ(tally_options_parse(options_.get(), &argc, argv.data()), expected);
    EXPECT_EQ(argv[argc], nullptr);
    return {argv.begin(), argv.begin() + argc};
  }

  Options options_ = make_options();
};

TEST_F(CommandLine, LosesOurFlagsUpToTheFirstOtherWord) {
  EXPECT_THAT(parse({"vm", "--gc-threads=2", "-v", "--gc-threads=3", "main.scm", "--gc-threads=4"}),
              ElementsAre("vm", "-v", "main.scm", "--gc-threads=4"));
  EXPECT_EQ(options_->gc.threads, 3);
}

TEST_F(CommandLine, EndsAtTwoDashesOrOne) {
  EXPECT_THAT(parse({"vm", "--gc-verify", "--", "--gc-oops"}), ElementsAre("vm", "--", "--gc-oops"));
  EXPECT_THAT(parse({"vm", "-", "--gc-oops"}), ElementsAre("vm", "-", "--gc-oops"));
  EXPECT_THAT(parse({"--gc-oops"}), ElementsAre("--gc-oops"));
  EXPECT_THAT(parse({}), ElementsAre());
}

TEST_F(CommandLine, AnErrorChangesNothing) {
  EXPECT_THAT(parse({"vm", "--gc-verify", "--mem-limit", "64M"}, TALLY_ERROR_INVALID),
              ElementsAre("vm", "--gc-verify", "--mem-limit", "64M"));
  EXPECT_FALSE(options_->gc.verify);
}

TEST_F(CommandLine, WinsOverTheEnvironmentWhichWinsOverTheProgram) {
  options_ = make_options({"--mem-limit=8M", "--gc-threads=1", "--gc-verify"});
  setenv("TALLY_OPTIONS", "  --mem-limit=16M\t--gc-threads=2\r\n--gc-log='my logs/it\"s.log' ", 1);
  parse({"vm", "--gc-threads=3"});
  EXPECT_TRUE(options_->gc.verify);
  EXPECT_EQ(options_->gc.limit_bytes, 16 * kMiB);
  EXPECT_EQ(options_->gc.threads, 3);
  EXPECT_EQ(options_->reports.log.path, "my logs/it\"s.log");
}

TEST_F(CommandLine, AnErrorInTheEnvironmentSaysSo) {
  for (const auto& [text, cause] :
       {std::pair{"--mem-limit=big", "'big'"}, {"mem-stats", "'mem-stats'"}, {"--gc-log=\"a", "quote"}}) {
    setenv("TALLY_OPTIONS", text, 1);
    EXPECT_EQ(tally_options_read_environment(options_.get()), TALLY_ERROR_INVALID);
    EXPECT_THAT(tally_last_error(), AllOf(HasSubstr("TALLY_OPTIONS"), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace tally::test
