// `--mem-stats` and `--gc-log`, as their readers see them.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "support/scratch_folder.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

std::string report(const TestHeap& heap, tally_report_format format) {
  const std::unique_ptr<char, decltype(&std::free)> text(tally_report(heap.get(), format), std::free);
  return text.get();
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// Allocates 1,500 nodes and a 100,000-byte blob; 1,000 nodes and the blob survive a young and a full collection.
void run_workload(const TestHeap& heap) {
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 1000);
  make_garbage(heap.self(), 500);
  const Rooted<void> blob(heap.self(), tally_alloc(heap.self(), kBlob, 100'000));
  heap.collect(TALLY_COLLECT_YOUNG);
  heap.collect();
}

TEST(JsonReport, HasEveryPromisedFigureOnOneLine) {
  const TestHeap heap({"--mem-limit=64M", "--gc-nursery=copying"});
  run_workload(heap);
  const std::string text = report(heap, TALLY_REPORT_JSON);
  EXPECT_EQ(text.find('\n'), text.size() - 1);
  const json parsed = json::parse(text);
  const json figures = parsed.flatten();
  const tally_gc_stats gc = heap.gc();
  const json expected = {
      {"/format", "tally-stats"},
      {"/version", 1},
      {"/limit_bytes", 64 * kMiB},
      {"/spaces/object/allocated_bytes", 48'000},
      {"/spaces/object/allocated_objects", 1500},
      {"/spaces/object/freed_bytes", 16'000},
      {"/spaces/object/freed_objects", 500},
      {"/spaces/object/moved_bytes", 32'000},
      {"/spaces/object/moved_objects", 1000},
      {"/spaces/object/live_bytes", 32'000},
      {"/spaces/humongous/live_objects", 1},
      {"/spaces/non_movable/live_bytes", 0},
      {"/heap/footprint_bytes", 132'000},
      {"/heap/footprint_objects", 1001},
      {"/heap/peak_bytes", 148'000},
      {"/non_heap/footprint_bytes", heap.space(TALLY_SPACE_METADATA).footprint_bytes},
      {"/total/committed_bytes", heap.stats().total.committed_bytes},
      {"/gc/collections", 2},
      {"/gc/young_collections", 1},
      {"/gc/full_collections", 1},
      {"/gc/pause_total_ns", gc.pause_total_ns},
      {"/gc/pause_p50_ns", gc.pause_p50_ns},
      {"/gc/pause_p99_ns", gc.pause_max_ns},
      {"/gc/pause_max_ns", gc.pause_max_ns},
      {"/gc/causes/explicit/count", 2},
      {"/gc/phases/release/count", 1},
      {"/types/0/name", "blob"},
      {"/types/1/live_objects", 1000},
  };
  for (const auto& [path, value] : expected.items()) EXPECT_EQ(figures.value(path, json()), value) << path;

  for (const char* name : {"object", "humongous", "non_movable", "manual"}) {
    EXPECT_EQ(parsed.at("spaces").at(name).at("heap"), true);
  }
  for (const char* name : {"internal", "compiler", "frames", "code", "external", "metadata"}) {
    EXPECT_EQ(parsed.at("spaces").at(name).at("heap"), false);
    EXPECT_EQ(parsed.at("spaces").at(name).size(), 11);
  }
  EXPECT_GE(parsed.at("uptime_ns"), gc.pause_total_ns);
  const std::uint64_t rss = parsed.at("process").at("rss_bytes");
  EXPECT_GT(rss, kMiB);
  EXPECT_EQ(parsed.at("process").at("unaccounted_bytes"), rss - std::min(rss, heap.stats().total.committed_bytes));
}

TEST(JsonReport, UntouchedMemoryDoesNotMakeTheUnaccountedFigureWrap) {
  const TestHeap heap({"--mem-limit=4G"});
  ASSERT_NE(tally_alloc_uninit(heap.self(), kBlob, 2048 * kMiB), nullptr);
  EXPECT_EQ(json::parse(report(heap, TALLY_REPORT_JSON)).at("process").at("unaccounted_bytes"), 0);
}

TEST(TextReport, ShowsSpacesCollectionsAndTypes) {
  const TestHeap heap({"--mem-limit=64M", "--gc-nursery=copying"});
  run_workload(heap);
  EXPECT_THAT(report(heap, TALLY_REPORT_TEXT),
              AllOf(ContainsRegex("\n  object +46.9 KiB +1,500 +15.6 KiB +31.2 KiB +31.2 KiB +31.2 KiB +46.9 KiB "),
                    ContainsRegex("\nheap +145 KiB +1,501 "), ContainsRegex("\nLimit +64.0 MiB"),
                    ContainsRegex("\nCollections +2: 1 young \\(1 copying\\) and 1 full"),
                    ContainsRegex("\n  explicit +2 "), ContainsRegex("\n  blob +97.7 KiB +1 .* 75.8%.*\n  node ")));
}

TEST(TextReport, SaysWhatIsNotKnownYet) {
  const TestHeap heap;
  const Rooted<Node> node(heap.self(), new_node(heap.self()));
  EXPECT_THAT(report(heap, TALLY_REPORT_TEXT), AllOf(ContainsRegex("Collections +none"), Not(HasSubstr("Pauses"))));
  heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_THAT(report(heap, TALLY_REPORT_TEXT),
              AllOf(ContainsRegex("node +- +- +32 B +1 "), HasSubstr("No full collection")));
}

TEST(Reports, ManyTypesWithAwkwardNamesStayTextOnOneScreen) {
  const TestHeap heap({"--gc-verify"});
  const std::string awkward = "\"a\"\n\x1b[2J\\{}%s" + std::string(200, 'x');
  for (std::size_t i = 0; i < 50; ++i) {
    const tally_type type = heap.add_type({.name = (awkward + "\xff").c_str()});
    tally_handle_new(heap.self(), tally_alloc(heap.self(), type, 8 + 8 * i));
  }
  heap.collect(TALLY_COLLECT_COMPACT);
  const std::string text = report(heap, TALLY_REPORT_TEXT);
  EXPECT_THAT(text, AllOf(Not(HasSubstr("\x1b")), HasSubstr("\\x1b[2J"), HasSubstr("(43 more)")));
  EXPECT_THAT(lines_of(text), AllOf(SizeIs(testing::Le(45)), Each(SizeIs(testing::Le(96)))));
  EXPECT_EQ(json::parse(report(heap, TALLY_REPORT_JSON)).at("types").at(0).at("name"), awkward + "\uFFFD");
}

class ReportFiles : public testing::Test {
 protected:
  [[nodiscard]] Flags json_to(const std::string& name) const {
    return {"--mem-stats=json", "--mem-stats-file=" + folder_.path(name)};
  }

  [[nodiscard]] std::vector<int> objects_in_each_report(const std::string& name) const {
    std::vector<int> objects;
    for (const std::string& line : folder_.lines(name)) {
      objects.push_back(json::parse(line).at("heap").at("allocated_objects"));
    }
    return objects;
  }

  ScratchFolder folder_;
};

using ReportFilesDeathTest = ReportFiles;

TEST_F(ReportFiles, TheLogHasALineForEachCollection) {
  const TestHeap heap({"--gc-log=" + folder_.path("log"), "--gc-nursery=in-place", "--gc-threads=1"});
  run_workload(heap);
  EXPECT_THAT(folder_.lines("log"),
              ElementsAre(AllOf(HasSubstr("s] gc 1 young-in-place (explicit): 145 KiB -> 129 KiB, freed 15.6 KiB in "
                                          "500 objects, moved 0 B, promoted 129 KiB, committed "),
                                ContainsRegex("pause .*s \\(1 thread, .*trace .*s\\)$")),
                          HasSubstr("gc 2 full (explicit): 129 KiB -> 129 KiB")));
}

TEST_F(ReportFiles, TheJsonLogAgreesWithTheListeners) {
  const TestHeap heap({"--gc-log=" + folder_.path("log"), "--gc-log-format=json", "--gc-trigger=every:100"});
  const EventLog log(heap.get());
  run_workload(heap);
  const std::vector<std::string> lines = folder_.lines("log");
  ASSERT_EQ(lines.size(), log.ends().size());
  std::uint64_t trace_ns = 0;
  for (const tally_gc_event& end : log.ends()) {
    const json line = json::parse(lines[end.number - 1]);
    EXPECT_EQ(line.at("cause"), tally_cause_name(end.cause));
    EXPECT_EQ(line.at("duration_ns"), end.duration_ns);
    EXPECT_EQ(line.at("footprint_after_bytes"), end.footprint_after_bytes);
    EXPECT_EQ(line.at("freed_objects"), end.freed_objects);
    trace_ns += line.at("trace_ns").get<std::uint64_t>();
  }
  EXPECT_EQ(trace_ns, tally_phase_timing_read(heap.get(), TALLY_PHASE_TRACE).total_ns);
}

TEST_F(ReportFiles, APathMayHoldTheProcessId) {
  make_heap(json_to("%p-100%%p-%x"));
  EXPECT_THAT(objects_in_each_report(std::to_string(getpid()) + "-100%p-%x"), ElementsAre(0));
}

TEST_F(ReportFiles, AnEarlierRunIsReplacedButAnotherHeapsReportIsKept) {
  std::ofstream(folder_.path("stats")) << std::string(10'000, 'x');
  {
    const OwnedHeap idle = make_heap(json_to("stats"));
    make_garbage(TestHeap(json_to("stats")).self(), 1);
  }
  make_garbage(TestHeap(json_to("./stats")).self(), 2);
  EXPECT_THAT(objects_in_each_report("stats"), ElementsAre(1, 0, 2));
}

TEST_F(ReportFiles, AnUnwritablePathIsAnErrorAtStartUp) {
  for (const std::string flag : {"--mem-stats-file", "--gc-log"}) {
    tally_heap* heap = nullptr;
    EXPECT_EQ(tally_heap_create(make_options({flag + "=" + folder_.path("no/file")}).get(), &heap), TALLY_ERROR_IO);
    EXPECT_THAT(tally_last_error(), AllOf(HasSubstr(flag), HasSubstr("no/file"), HasSubstr("No such file")));
  }
}

TEST_F(ReportFiles, AreClosedOnExecAndWithTheHeap) {
  const int next_descriptor = dup(STDERR_FILENO);
  close(next_descriptor);
  OwnedHeap heap = make_heap(json_to("stats"));
  EXPECT_EQ(fcntl(next_descriptor, F_GETFD), FD_CLOEXEC);
  heap.reset();
  EXPECT_EQ(fcntl(next_descriptor, F_GETFD), -1);
}

TEST_F(ReportFilesDeathTest, ExitWritesOneReportForEachHeapStillAlive) {
  const auto exit_early = [&] {
    make_garbage(TestHeap(json_to("destroyed")).self(), 1);
    const TestHeap heap(json_to("alive"));
    make_garbage(heap.self(), 2);
    std::exit(3);
  };
  EXPECT_EXIT(exit_early(), ExitedWithCode(3), "");
  EXPECT_THAT(objects_in_each_report("destroyed"), ElementsAre(1));
  EXPECT_THAT(objects_in_each_report("alive"), ElementsAre(2));
}

[[noreturn]] void run_and_exit(const Flags& flags) {
  run_workload(TestHeap(flags));
  std::_Exit(0);
}

TEST_F(ReportFilesDeathTest, BareFlagsWriteToStderrAndNoFlagsWriteNothing) {
  EXPECT_EXIT(run_and_exit({"--gc-log", "--mem-stats"}), ExitedWithCode(0), "gc 1 .*gc 2 .*Tally memory report");
  EXPECT_EXIT(run_and_exit({}), ExitedWithCode(0), testing::Eq(""));
}

TEST_F(ReportFilesDeathTest, AFullDiskGivesOneWarning) {
  EXPECT_EXIT(run_and_exit({"--gc-log=/dev/full"}), ExitedWithCode(0),
              testing::Eq("tally: --gc-log: cannot write the log /dev/full: No space left on device\n"));
}

TEST_F(ReportFilesDeathTest, NeitherAClosedPipeNorAFileSizeLimitKillsTheVm) {
  const auto write_where_it_fails = [&] {
    std::array<int, 2> ends{};
    require(pipe(ends.data()) == 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    const rlimit ten_bytes{10, 10};
    setrlimit(RLIMIT_FSIZE, &ten_bytes);
    run_and_exit({"--gc-log", "--mem-stats-file=" + folder_.path("stats")});
  };
  EXPECT_EXIT(write_where_it_fails(), ExitedWithCode(0), "");
  EXPECT_THAT(folder_.lines("stats"), ElementsAre("Tally memo"));
}

}  // namespace
}  // namespace tally::test
