#include <fmt/core.h>

#include "analysis/places.h"
#include "tool/support.h"

namespace tally::test {
namespace {

using testing::IsNotSubstring;
using testing::IsSubstring;

// start > main:3 > parse:20, into which grow:12 is inlined > operator new: leaks 2 blocks of 100 bytes.
// start > main:4 > xmalloc:30 in libx.so: allocates and frees 1000 bytes.
// start > main:4 > draw:40 > xmalloc:30: leaks 7 bytes.
const std::string kProgram =
    "v 10400 3|X app --fast|I 1000 100|s 8 /bin/app|s 5 start|s 4 main|s 5 app.c|s 4 grow|s 5 parse|"
    "s 1b operator new(unsigned long)|s 7 xmalloc|s 7 libx.so|s 4 draw|"
    "i 10 1 2|i 20 1 3 4 3|i 21 1 3 4 4|i 30 1 5 4 c 6 4 14|i 40 1 7|i 50 9 8 0 1e|i 60 1 a 4 28|"
    "t 1 0|t 2 1|t 4 2|t 5 3|t 3 1|t 6 5|t 7 5|t 6 7|a 64 4|a 3e8 6|a 7 8|"
    "+ 0|+ 0|c 5|R 10|+ 1|- 1|c 9|+ 2|R 8|c a";

class Report : public ToolTest {
 protected:
  void SetUp() override { write("t", heaptrack_file(kProgram)); }

  // The functions of the stack with the most leaked, innermost first.
  [[nodiscard]] std::string worst_stack(const std::string& options) const {
    const Json report = json("report t --by stack --cost leaked " + options);
    std::string functions;
    for (const Json& frame : report["stacks"][0]["frames"]) functions += frame["function"].get<std::string>() + ';';
    return functions;
  }
  [[nodiscard]] std::string leaks(const std::string& options) const {
    return listed(json("report t --cost leaked " + options)["sites"], "leaked_bytes");
  }
};

TEST_F(Report, GivesTheRunAndItsTotals) {
  const Json report = json("report t");
  EXPECT_EQ(report["complete"], true);
  EXPECT_EQ(report["lost_events"], 0);
  EXPECT_EQ(report["command_line"], "app --fast");
  EXPECT_EQ(report["peak_rss_bytes"], 16 * 4096);
  EXPECT_EQ(report["peak_time_ns"], 5'000'000);
  for (const auto& [name, amount] : std::map<std::string, int>{{"allocations", 4},
                                                               {"allocated_bytes", 1207},
                                                               {"temporary", 1},
                                                               {"peak_bytes", 1200},
                                                               {"leaked_bytes", 207}}) {
    EXPECT_EQ(report["total"][name], amount) << name;
  }
}

TEST_F(Report, NamesTheCauseAndItsCallersFirst) {
  const std::string report = text("report t");
  EXPECT_EQ(report.substr(report.find("\n\n") + 2, 209),
            "Leaked: still held at the end\n"
            "  leaked  share  leaked-blocks  site\n"
            "   200 B  96.6%              2  grow (app.c:12)\n"
            "                                  from parse (app.c:20)\n"
            "                                  from");
}

TEST_F(Report, ShowsStacksAsAsked) {
  EXPECT_EQ(worst_stack(""), "grow;parse;main;");
  EXPECT_EQ(worst_stack("--whole-stacks"), "operator new(unsigned long);grow;parse;main;start;");
  EXPECT_EQ(worst_stack("--stop '^parse$'"), "grow;parse;");
  EXPECT_EQ(worst_stack("--skip grow"), "parse;main;");
  EXPECT_EQ(leaks("--skip libx.so"), "grow:12=200 draw:40=7");
  EXPECT_EQ(leaks("--no-lines"), "grow:0=200 xmalloc:0=7");
  EXPECT_EQ(leaks("--top 1"), "grow:12=200");
}

TEST_F(Report, ShowsTreesAndSizes) {
  const auto tree = [&](const std::string& options) {
    return listed(json("report t --cost bytes --tree " + options)["tree"], "allocated_bytes");
  };
  EXPECT_EQ(tree("top-down --threshold 0"),
            "main:4=1007 >xmalloc:30=1000 >draw:40=7 >>xmalloc:30=7 main:3=200 >parse:20=200 >>grow:12=200");
  EXPECT_EQ(tree("top-down --depth 2"), "main:4=1007 >xmalloc:30=1000 main:3=200 >parse:20=200");
  EXPECT_EQ(tree("bottom-up --threshold 0"),
            "xmalloc:30=1007 >main:4=1000 >draw:40=7 >>main:4=7 grow:12=200 >parse:20=200 >>main:3=200");
  EXPECT_EQ(tree("bottom-up --threshold 0 --top 1"), "xmalloc:30=1007 >main:4=1000");
  EXPECT_EQ(json("report t --by size --filter xmalloc")["sizes"],
            Json::parse(R"([{"size": 7, "allocations": 1}, {"size": 1000, "allocations": 1}])"));
  EXPECT_PRED_FORMAT2(IsSubstring, "128 B     200 B            2  ####", text("report t --by size"));
}

TEST_F(Report, AFunctionWithManyCalleesKeepsThemApart) {
  TraceBuilder trace;
  for (int round = 0; round < 2; ++round) {
    for (int line = 1; line <= 30; ++line) trace.allocate(trace.site(fmt::format("main:1 f:{}", line)), line);
  }
  write("t", trace.finish());
  const Json stacks = json("report t --by stack")["stacks"];
  ASSERT_EQ(stacks.size(), 30);
  for (const Json& stack : stacks) EXPECT_EQ(stack["leaked_bytes"], 2 * stack["frames"][0]["line"].get<int>());
}

TEST_F(Report, FiltersLeaveTheTotalsAlone) {
  const Json report = json("report t --filter xmalloc --exclude draw");
  EXPECT_EQ(report["total"]["allocated_bytes"], 1207);
  EXPECT_EQ(report["selected"]["allocated_bytes"], 1000);
  EXPECT_EQ(leaks("--filter parse"), "grow:12=200");
}

TEST_F(Report, SuppressionsCountTheirHitsAndTheOutermostFrameDecides) {
  write("rules", "leak:xmalloc\nleak:^dr*w$\nleak:absent\n");
  write("t", heaptrack_file(kProgram + "|S leak:absent|S a leak:parse"));
  const Json report = json("report t --suppressions rules --no-builtin-suppressions");
  EXPECT_EQ(report["total"]["leaked_bytes"], 0);
  EXPECT_EQ(report["total"]["suppressed_bytes"], 207);
  EXPECT_EQ(report["total"]["peak_bytes"], 1200);
  std::string hits;
  for (const Json& rule : report["suppressions"]) {
    hits += fmt::format("{} {}={}/{}/{};", rule["source"].get<std::string>(), rule["pattern"].get<std::string>(),
                        rule["stacks"].get<int>(), rule["blocks"].get<int>(), rule["bytes"].get<int>());
  }
  EXPECT_EQ(hits,
            "rules xmalloc=0/0/0;rules ^dr*w$=1/1/7;rules absent=0/0/0;embedded absent=0/0/0;embedded parse=1/2/200;");
  EXPECT_EQ(leaks("--no-embedded-suppressions"), "grow:12=200 xmalloc:30=7");

  write("t", heaptrack_file("v 10400 3|s e tzset_internal|i 1 0 1|t 1 0|a 9 1|+ 0"));
  EXPECT_EQ(leaks(""), "");
  EXPECT_EQ(leaks("--no-builtin-suppressions"), "tzset_internal:0=9");
}

TEST_F(Report, SuppressionFilesWorkAsPeopleSaveThem) {
  for (const char* rules : {"leak:parse", "\xEF\xBB\xBFleak:parse\r\n", "\n\n  leak:parse \t\n\n",
                            "# why\rleak:parse\r", "leak: parse  # a cache\n", "Leak : parse\n"}) {
    write("rules", rules);
    EXPECT_EQ(leaks("--suppressions rules"), "xmalloc:30=7") << rules;
  }
  write("rules", "# fine\r\n\r\nparse\r\n");
  expect_error("report t --suppressions rules", 1, "rules: line 3: expected leak:PATTERN, not 'parse'");
  write("rules", "leak:\n");
  expect_error("report t --suppressions rules", 1, "line 1");
  write("rules", std::string("\xFF\xFEl\0e\0", 6));
  expect_error("report t --suppressions rules", 1, "save it as UTF-8");
}

TEST_F(Report, BudgetsSetTheExitStatus) {
  write("more", heaptrack_file(kProgram + "|+ 0|c b"));
  for (const auto& [arguments, status] :
       std::map<std::string, int>{{"report t --fail-if 'leaked>207'", 0},
                                  {"report t --fail-if 'leaked >= 207'", 3},
                                  {"report t --fail-if 'peak>1M' --fail-if 'bytes>1K' --json", 3},
                                  {"report t --fail-if 'allocations>0.004k'", 0},
                                  {"report t --fail-if 'allocations>3'", 3},
                                  {"report t --fail-if 'rss>63K'", 3},
                                  {"report t --fail-if 'leaked>7' --filter draw", 0},
                                  {"diff t more --fail-if 'leaked>99'", 3},
                                  {"diff t more --fail-if 'leaked>100'", 0},
                                  {"diff more t --fail-if 'leaked>0'", 0},
                                  {"diff t more --fail-if 'leaked>48%'", 3},
                                  {"diff t more --fail-if 'leaked>49%'", 0}}) {
    EXPECT_EQ(shell("tally " + arguments).status, status) << arguments;
  }
  expect_error("report t --fail-if 'leaked>1'", 3, "'leaked>1' holds, with 207 bytes");
}

TEST_F(Report, ADiffMatchesUnnamedFramesAcrossAddresses) {
  write("base", heaptrack_file("v 10400 3|s 3 app|i 1000 1|t 1 0|a 10 1|+ 0"));
  write("new", heaptrack_file("v 10400 3|s 3 app|i 7000 1|t 1 0|a 10 1|+ 0|+ 0"));
  const Json stacks = json("diff base new --by stack")["stacks"];
  ASSERT_EQ(stacks.size(), 1);
  EXPECT_EQ(stacks[0]["leaked_bytes"], 16);
  EXPECT_PRED_FORMAT2(IsSubstring, "16 B  32 B   +16 B  +100.0%  leaked", text("diff base new"));
}

TEST_F(Report, ReadsEachVersionAndCompressionWhateverTheName) {
  const Json expected = json("report t");
  for (const char* save : {"gzip <t", "zstd <t", "head -n 9 t | gzip; tail -n +10 t | gzip", "sed 's/$/\\r/' t",
                           "head -n 9 t | zstd; tail -n +10 t | zstd", "printf '\\357\\273\\277'; sed G t"}) {
    EXPECT_EQ(Json::parse(shell(fmt::format("({}) >u.txt; tally report u.txt --json", save)).out), expected) << save;
  }
  EXPECT_EQ(Json::parse(shell("zstd <t | tally report - --json").out), expected);
  for (const char* header : {"v 10000 1", "v 10200", "v 10100 2"}) {
    write("t", heaptrack_file(fmt::format("{}|s 5 a b|s a.c|i 1 0 1 2 9|t 1 0|a 8 1|+ 0", header)));
    EXPECT_EQ(leaks(""), "5 a b:9=8") << header;
  }
}

TEST_F(Report, AFreeAfterAFreeIsNeverTemporary) {
  write("t", heaptrack_file("v 10400 3|a 1 0|a 2 0|+ 0|+ 0|+ 1|- 1|- 0|- 0"));
  EXPECT_EQ(json("report t")["total"]["temporary"], 1);
}

TEST_F(Report, GarbageIsNoLeakAndSurvivorsAreCounted) {
  TraceBuilder trace;
  const std::uint32_t cache = trace.site("main:1 cache:2", kCollected);
  const std::uint32_t scratch = trace.site("main:1 scratch:3", kCollected);
  auto kept = trace.allocate(cache, 100), evicted = trace.allocate(cache, 100);
  const auto young = trace.allocate(scratch, 16);
  trace.at_ms(2);
  trace.collect(TALLY_COLLECT_YOUNG, [&] {
    trace.move(kept);
    trace.move(evicted);
    trace.free(young, FreeCause::kCollector);
  });
  trace.at_ms(5);
  trace.collect(TALLY_COLLECT_FULL, [&] {
    trace.move(kept);
    trace.free(evicted, FreeCause::kCollector);
  });
  trace.allocate(scratch, 48);
  trace.collect(TALLY_COLLECT_YOUNG);
  write("t", trace.finish());

  const Json sites = json("report t")["sites"];
  EXPECT_EQ(listed(sites, "leaked_bytes"), "cache:2=100");
  EXPECT_EQ(listed(sites, "uncollected_bytes"), "scratch:3=48");
  EXPECT_EQ(listed(sites, "copied_bytes"), "cache:2=300");
  EXPECT_EQ(listed(sites, "survived_blocks"), "cache:2=2 scratch:3=1");
  EXPECT_EQ(listed(sites, "died_young_blocks"), "scratch:3=1");
  EXPECT_EQ(listed(sites, "lifetimes_ns"), "cache:2=5000000 scratch:3=2000000");
  EXPECT_EQ(listed(sites, "temporary"), "");
  EXPECT_EQ(leaks("--until 4ms"), "");
  EXPECT_PRED_FORMAT2(IsSubstring, "50.0%   2.00 ms  scratch (app.lua:3)", text("report t --cost survived"));
}

TEST_F(Report, ATeardownSettlesCollectedBlocksOnly) {
  TraceBuilder trace;
  const auto table = trace.allocate(trace.site("keep:1 rep:0", {.reclaimer = Reclaimer::kVmCollector}), 10);
  const auto freed = trace.allocate(trace.site("tidy:2"), 20);
  trace.allocate(trace.site("forget:3"), 5);
  trace.encoder.record(trace::Record::kVmCollection);
  trace.encoder.record(trace::Record::kTeardown);
  trace.free(table);
  trace.free(freed);
  write("t", trace.finish());
  EXPECT_EQ(leaks(""), "keep:1=10 forget:3=5");
}

TEST_F(Report, ABlockWhoseFreeMayBeLostIsNoLeak) {
  TraceBuilder trace;
  trace.allocate(trace.site("before:1"), 10);
  trace.encoder.record(trace::Record::kLoss, trace::Fields().number(2).number(1));
  trace.allocate(trace.site("after:2"), 20);
  write("t", trace.finish());
  EXPECT_EQ(leaks(""), "after:2=20");
  EXPECT_EQ(json("report t")["lost_events"], 3);
}

TEST_F(Report, GroupsByLabelsAndCountsPoolsApart) {
  TraceBuilder trace;
  const std::uint32_t request = trace.owner(0, "request");
  trace.encoder.record(trace::Record::kThreadName, trace::Fields().text("worker"));
  trace.encoder.set_owner_scope(trace.owner(request, "parser"));
  trace.allocate(trace.site("a:1", {.type = "string"}), 1);
  const auto given = trace.allocate(trace.site("a:2", {.space = TALLY_SPACE_INTERNAL, .type = "slab"}), 200);
  trace.encoder.set_owner(given.slot, request);
  trace.encoder.set_thread(101);
  trace.encoder.record(trace::Record::kThreadName, trace::Fields().text("worker"));
  trace.allocate(trace.site("a:3", {.type = "string"}), 30);
  trace.allocate(trace.site("a:4", {.space = TALLY_SPACE_INTERNAL, .pool = "nodes"}), 64, given.address);
  write("t", trace.finish());

  const Json report = json("report t");
  EXPECT_EQ(report["total"]["peak_bytes"], 231);
  EXPECT_EQ(listed(report["types"], "peak_bytes"), "slab=200 string=31");
  EXPECT_EQ(listed(report["spaces"], "peak_bytes"), "internal=200 manual=31");
  EXPECT_EQ(listed(report["owners"], "allocated_bytes"), "request=200 request/parser=31");
  EXPECT_EQ(listed(report["threads"], "peak_bytes"), "worker=201 worker #2=30");
  EXPECT_EQ(leaks("--type string --thread '#2'"), "a:3=30");
  EXPECT_EQ(leaks("--owner 'request$' --space internal"), "a:2=200");
  EXPECT_EQ(leaks("--pool nodes"), "a:4=64");
  EXPECT_EQ(listed(json("blocks t --owners")["owners"], "leaked_bytes"), "request=231 >request/parser=31");
  EXPECT_PRED_FORMAT2(IsSubstring, "86.6%              1  slab", text("report t --by type"));
  expect_error("report t --pool node", 1, "no pool named 'node'");
}

TEST_F(Report, ReadsTheTotalsOfAnAggregateTrace) {
  TraceBuilder trace(0, 1000);
  const std::uint32_t grows = trace.site("grows:1", kCollected), churns = trace.site("churns:2");
  const auto add = [&](trace::Record kind, std::uint32_t site, std::initializer_list<double> reals) {
    trace::Fields fields;
    fields.number(site).number(0);
    for (const double real : reals) fields.real(real);
    trace.encoder.record(kind, fields);
  };
  trace.at_ms(1);
  add(trace::Record::kTotals, churns, {50, 5000, 40, 4000, 0, 0, 30});
  trace.at_ms(2);
  add(trace::Record::kTotals, grows, {10, 800, 2, 160, 3, 240, 0, 1, 7});
  add(trace::Record::kTotals, churns, {0, 0, 10, 1000});
  add(trace::Record::kRemains, grows, {5, 400, 3, 240});
  write("t", trace.finish());

  const Json report = json("report t --cost bytes");
  EXPECT_EQ(listed(report["sites"], "allocations"), "churns:2=50 grows:1=10");
  EXPECT_EQ(listed(report["sites"], "peak_bytes"), "churns:2=1000");
  EXPECT_EQ(listed(report["sites"], "temporary"), "churns:2=30");
  for (const auto& [name, amount] : std::map<std::string, int>{{"leaked_bytes", 400},
                                                               {"uncollected_bytes", 240},
                                                               {"copied_bytes", 240},
                                                               {"survived_blocks", 6},
                                                               {"died_young_blocks", 1},
                                                               {"lifetimes_ns", 7000}}) {
    EXPECT_EQ(report["total"][name], amount) << name;
  }
  expect_error("report t --from 1ms", 1, "an aggregate trace does not say when");
  expect_error("report t --by size", 1, "does not have the sizes");
}

TEST_F(Report, NamesStayText) {
  const std::string name = "\x1b[2J\"\\\a\xFF\xE2\x80\xAE{}é";
  TraceBuilder trace;
  trace.encoder.record(trace::Record::kArgument, trace::Fields().text(name));
  trace.encoder.set_owner_scope(trace.owner(0, name));
  trace.allocate(trace.site(fmt::format("{0}:1 {0}:2", name), {.type = name}), 8);
  write("t", trace.finish());
  for (const char* arguments : {"report t", "report t --by type", "report t --by stack", "report t --tree top-down",
                                "blocks t", "blocks t --id 1"}) {
    const std::string shown = text(arguments);
    EXPECT_PRED_FORMAT2(IsSubstring, R"(\x1b[2J"\\x07\xff\xe2\x80\xae{}é)", shown) << arguments;
    EXPECT_PRED_FORMAT2(IsNotSubstring, "\x1b", shown) << arguments;
  }
  EXPECT_EQ(json("report t")["types"][0]["name"], "\x1b[2J\"\\\a\xEF\xBF\xBD\xE2\x80\xAE{}é");
}

TEST_F(Report, ALongCommandLineIsCutBetweenCharacters) {
  const std::string start(299, 'x');
  write("long", heaptrack_file("v 10400 3|X " + start + "éé|I 1000 1|c 1"));
  EXPECT_PRED_FORMAT2(IsSubstring, start + "...\n", text("report long"));
}

TEST_F(Report, ALongReadShowsProgressOnATerminalOnly) {
  // The second part of the file comes after the half second for which the bar holds back.
  write("slow",
        "{ cat t; yes '# filler' | head -n 9000; sleep 1; yes '# filler' | head -n 9000; } |"
        " '" TALLY_COMMAND "' report - --json");
  EXPECT_PRED_FORMAT2(IsSubstring, "\rReading ", shell("script -qec 'sh slow' /dev/null").out);
  EXPECT_EQ(shell("sh slow").err, "");
}

TEST(Templates, LoseTheirArgumentsButOperatorsKeepTheirBrackets) {
  EXPECT_EQ(tool::shorten_templates("std::map<int, std::pair<a, b> >::at(c<d> const&)"), "std::map<>::at(c<> const&)");
  EXPECT_EQ(tool::shorten_templates("s<t>::operator<<(u<v>)"), "s<>::operator<<(u<>)");
  EXPECT_EQ(tool::shorten_templates("operator< <t>(p<q>::operator->())"), "operator< <>(p<>::operator->())");
  EXPECT_EQ(tool::shorten_templates("f<(1<2)>"), "f<(1<2)>");
}

}  // namespace
}  // namespace tally::test
