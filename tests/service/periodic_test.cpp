// `--mem-stats-interval`, `--mem-metrics-file`, and the timer behind them.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <deque>

#include "api/options.h"
#include "base/timer.h"
#include "service/support.h"
#include "support/scratch_folder.h"

namespace tally::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::ExitedWithCode;
using testing::HasSubstr;

constexpr const char* kOften = "--mem-stats-interval=1ms";

TEST(Interval, TakesTheUsualUnits) {
  for (const auto& [text, milliseconds] : std::vector<std::pair<std::string, std::uint64_t>>{{"1s", 1000},
                                                                                             {"250ms", 250},
                                                                                             {" 0.1 S", 100},
                                                                                             {"2", 2000},
                                                                                             {"2m", 120'000},
                                                                                             {"1min", 60'000},
                                                                                             {"24h", 86'400'000}}) {
    EXPECT_EQ(make_options({"--mem-stats-interval=" + text})->reports.interval_ns, milliseconds * 1'000'000) << text;
  }
}

TEST(Timer, RetiringWaitsForTheTickUnderWayAndIsFinal) {
  std::atomic<int> begun = 0;
  int ended = 0;
  PeriodicTask task([&] {
    ++begun;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return ++ended > 0;
  });
  ASSERT_TRUE(task.try_start(Os::real(), 1000));
  wait_until([&] { return begun >= 2; });
  task.retire();
  const int at_retirement = ended;
  EXPECT_TRUE(task.try_start(Os::real(), 1000));
  wait_until([] { return timer_threads() == 0; });
  EXPECT_EQ(begun, at_retirement);
}

TEST(Timer, RunsTasksInTheOrderInWhichTheyFallDue) {
  constexpr std::uint64_t kHourNs = 3'600'000'000'000;
  std::vector<int> ran;
  std::atomic<std::size_t> count = 0;
  std::deque<PeriodicTask> tasks;
  const auto start = [&](int name, std::uint64_t period_ns) -> PeriodicTask& {
    PeriodicTask& task = tasks.emplace_back([&, name] {
      ran.push_back(name);
      ++count;
      return false;
    });
    require(task.try_start(Os::real(), period_ns));
    return task;
  };
  // Each of the first three would hold up the rest, if it stood before them in the queue.
  start(0, 2 * kHourNs);
  start(0, 4 * kHourNs);
  PeriodicTask& between = start(0, 3 * kHourNs);
  start(1, 20'000'000);
  between.retire();
  start(2, 30'000'000);
  start(3, 40'000'000);
  wait_until([&] { return count == 3; });
  EXPECT_THAT(ran, ElementsAre(1, 2, 3));
  tasks.clear();
  wait_until([] { return timer_threads() == 0; });
}

class Periodic : public testing::Test {
 protected:
  [[nodiscard]] std::string metrics_to(const std::string& name) const {
    return "--mem-metrics-file=" + folder_.path(name);
  }
  [[nodiscard]] std::string read(const std::string& name) const { return contents_of(folder_.path(name)); }

  [[nodiscard]] std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_.path(""))) names.push_back(entry.path().filename());
    return names;
  }

  static std::string objects_line(int count) {
    return "\ntally_area_allocated_objects_total{vm=\"vm\",area=\"heap\"} " + std::to_string(count) + "\n";
  }
  [[nodiscard]] bool shows_objects(int count) const { return read("vm.prom").contains(objects_line(count)); }

  ScratchFolder folder_;
};

using PeriodicDeathTest = Periodic;

TEST_F(Periodic, JsonIsALineEachTimeWithTheRatesOfItsOwnWindow) {
  {
    const TestHeap heap({kOften, "--mem-stats=json", "--mem-stats-file=" + folder_.path("stats")});
    make_garbage(heap.self(), 1000);
    const std::size_t written = folder_.lines("stats").size();
    wait_until([&] { return folder_.lines("stats").size() >= written + 3; });
  }
  const std::vector<std::string> lines = folder_.lines("stats");
  EXPECT_THAT(lines, testing::Each(AllOf(testing::StartsWith("{\"format\":\"tally-stats\""), testing::EndsWith("}}"))));
  EXPECT_THAT(lines[lines.size() - 2], HasSubstr("\"allocated_bytes_per_second\":0,"));
  EXPECT_THAT(lines.back(), ContainsRegex("\"allocated_bytes_per_second\":[1-9]"));
}

TEST_F(Periodic, TheMetricsFileIsThereAtOnceAndCurrentAtTheEnd) {
  {
    const TestHeap heap({metrics_to("vm.prom"), "--mem-stats-interval=1h"});
    EXPECT_TRUE(shows_objects(0));
    make_garbage(heap.self(), 7);
  }
  EXPECT_TRUE(shows_objects(7));
  EXPECT_THAT(files(), ElementsAre("vm.prom"));
}

TEST_F(Periodic, TheMetricsFileIsRefreshedWithNoIntervalGiven) {
  const TestHeap heap({metrics_to("vm.prom")});
  make_garbage(heap.self(), 7);
  wait_until([&] { return shows_objects(7); });
  EXPECT_EQ(timer_threads(), 1);
}

TEST_F(Periodic, AReaderNeverSeesPartOfTheMetricsEvenWithTwoWriters) {
  const TestHeap heap({metrics_to("vm.prom"), kOften, "--gc-trigger=every:100"});
  const OwnedHeap other = make_heap({metrics_to("vm.prom"), kOften});
  std::string last;
  for (int versions = 0; versions < 50;) {
    make_garbage(heap.self(), 100);
    const std::string text = read("vm.prom");
    ASSERT_THAT(text, AllOf(testing::StartsWith("# HELP tally_uptime"), HasSubstr("\ntally_process_unaccounted_bytes{"),
                            testing::EndsWith("\n")));
    if (std::exchange(last, text) != text) ++versions;
  }
}

TEST_F(Periodic, TheMetricsFileKeepsItsPlaceItsLinkAndAReadableMode) {
  umask(022);
  std::ofstream(folder_.path("target")) << "old";
  fs::create_symlink("target", folder_.path("vm.prom"));
  fs::current_path(folder_.path(""));
  {
    const TestHeap heap({"--mem-metrics-file=vm.prom"});
    fs::create_directory("elsewhere");
    fs::current_path("elsewhere");
    make_garbage(heap.self(), 3);
  }
  EXPECT_TRUE(fs::is_symlink(folder_.path("vm.prom")));
  EXPECT_THAT(read("target"), HasSubstr(objects_line(3)));
  EXPECT_EQ(fs::status(folder_.path("target")).permissions(), static_cast<fs::perms>(0644));
}

TEST_F(Periodic, APipeIsWrittenToAndNotReplaced) {
  ASSERT_EQ(mkfifo(folder_.path("vm.prom").c_str(), 0600), 0);
  std::thread vm([&] { make_heap({metrics_to("vm.prom")}); });
  EXPECT_TRUE(shows_objects(0));
  vm.join();
  EXPECT_TRUE(fs::is_fifo(folder_.path("vm.prom")));
}

TEST_F(Periodic, AnUnwritableMetricsPathIsAnErrorAtStartUp) {
  std::ofstream(folder_.path("file")) << "";
  for (const auto& [path, reason] : {std::pair("no/vm.prom", "No such file"), std::pair("", "Is a directory"),
                                     std::pair("file/vm.prom", "Not a directory")}) {
    tally_heap* heap = nullptr;
    EXPECT_EQ(tally_heap_create(make_options({metrics_to(path)}).get(), &heap), TALLY_ERROR_IO);
    EXPECT_THAT(tally_last_error(), AllOf(HasSubstr("--mem-metrics-file"), HasSubstr(path), HasSubstr(reason)));
  }
}

TEST_F(Periodic, AllHeapsShareOneThreadThatStartsOnlyWhenNeeded) {
  std::vector<OwnedHeap> heaps;
  heaps.push_back(make_heap({"--mem-stats-file=" + folder_.path("at-the-end")}));
  EXPECT_EQ(timer_threads(), 0);
  for (const std::string name : {"a", "b", "c"}) {
    heaps.push_back(make_heap({kOften, "--mem-stats-file=" + folder_.path(name)}));
    wait_until([&] { return !read(name).empty(); });
  }
  EXPECT_EQ(timer_threads(), 1);
  heaps.clear();
  wait_until([] { return timer_threads() == 0; });
}

TEST_F(Periodic, AForkedChildCollectsAndLeavesItsParentsFilesAlone) {
  auto heap = std::make_unique<TestHeap>(Flags{metrics_to("vm.prom"), kOften, "--gc-threads=1"});
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      make_garbage(heap->self(), 5);
      heap->collect();
      heap.reset();
      std::_Exit(shows_objects(0) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
  make_garbage(heap->self(), 1);
  wait_until([&] { return shows_objects(1); });
}

TEST_F(PeriodicDeathTest, ExitWritesTheLastMetricsAndNoReportThatWasNotAskedFor) {
  const auto exit_early = [&] {
    const TestHeap heap({metrics_to("vm.prom"), "--mem-stats-interval=1h"});
    make_garbage(heap.self(), 2);
    std::exit(3);
  };
  EXPECT_EXIT(exit_early(), ExitedWithCode(3), testing::Eq(""));
  EXPECT_TRUE(shows_objects(2));
}

TEST_F(PeriodicDeathTest, AnIntervalAloneMeansTextOnStderr) {
  const auto run = [] {
    make_heap({"--mem-stats-interval=1h"});
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), ExitedWithCode(0), "^Tally memory report");
}

TEST_F(PeriodicDeathTest, WithNoRoomTheOldMetricsStayUntilThereIsSomeAgain) {
  std::ofstream(folder_.path("vm.prom")) << "old";
  const auto run = [&] {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit small{2000, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    make_heap({metrics_to("vm.prom")});
    const bool is_untouched = files().size() == 1 && read("vm.prom") == "old";
    const OwnedHeap heap = make_heap({metrics_to("vm.prom"), kOften});
    setrlimit(RLIMIT_FSIZE, &limit);
    wait_until([&] { return shows_objects(0); });
    std::_Exit(is_untouched ? 0 : 1);
  };
  EXPECT_EXIT(run(), ExitedWithCode(0),
              "^(tally: --mem-metrics-file: cannot write the metrics [^:]*: File too large\n){2}$");
}

}  // namespace
}  // namespace tally::test
