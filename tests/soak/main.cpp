// Runs mixed workloads in phases, cycle after cycle, with tracing, metrics and dumps on. It fails if the books ever
// differ from a walk of the heap or from the workers' own count, or if the process grows.

#include <fcntl.h>
#include <getopt.h>
#include <sys/mman.h>

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "guest/process.h"
#include "soak/levels.h"
#include "soak/worker.h"
#include "support/poller.h"
#include "support/scratch_folder.h"

namespace tally::soak {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kUsage =
    "usage: tally-soak [--seconds=1200] [--threads=4] [--chores=400] [--seed=1] [--leak] [-- TALLY_FLAG...]\n"
    "  --seconds  no cycle begins after this, once there have been six\n"
    "  --chores   for each thread in each phase\n"
    "  --leak     leaks memory, mappings, threads and descriptors, to show that the run then fails\n";
constexpr std::size_t kLeastCycles = 6;

struct Settings {
  std::uint64_t seconds = 1200, threads = 4, chores = 400, seed = 1;
  bool leaks = false;
  test::Flags flags;
};

bool try_parse(int argc, char** argv, Settings& settings) {
  const std::array numbers{&settings.seconds, &settings.threads, &settings.chores, &settings.seed};
  const option options[] = {{"seconds", required_argument, nullptr, 0}, {"threads", required_argument, nullptr, 1},
                            {"chores", required_argument, nullptr, 2},  {"seed", required_argument, nullptr, 3},
                            {"leak", no_argument, nullptr, 'l'},        {}};
  for (int found = 0; (found = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
    if (found == '?') return false;
    settings.leaks |= found == 'l';
    if (found == 'l') continue;
    const char* const end = optarg + std::strlen(optarg);
    const auto [stop, error] = std::from_chars(optarg, end, *numbers[found]);
    if (stop != end || error != std::errc()) return false;
  }
  settings.flags.assign(argv + optind, argv + argc);
  return settings.threads != 0 && settings.chores != 0;
}

struct Phase {
  const char* name;
  Plan plan;
  enum class Twist : std::uint8_t { kNone, kShortThreads, kForks, kThenIdle } twist = Twist::kNone;
};

std::vector<Phase> phases() {
  using enum Chore;
  using enum Phase::Twist;
  return {{"short-lived", {{kGarbage}, 8000}},
          {"long-lived", {{kShelve, kInspect}, 12'000}},
          {"old to young", {{kStores, kGarbage}, 6000}},
          {"large", {{kLarge}, 4000}},
          {"by hand", {{kParcels, kScratch}, 2000}},
          {"finalizers", {{kMortals, kBlock}, 1000}},
          {"short threads", mixed_plan(500), kShortThreads},
          {"forks", mixed_plan(1000), kForks},
          {"mixed, then idle", mixed_plan(4000), kThenIdle}};
}

class Soak {
 public:
  Soak(const Settings& settings, const test::Flags& flags)
      : settings_(settings), workshop_(flags), seed_(settings.seed) {
    tally_idle_allow_callbacks(workshop_.heap.get());
  }

  Levels run_cycle() {
    for (const Phase& phase : phases()) {
      try {
        run(phase);
        workshop_.compare_with_workers();
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(std::string("in the phase `") + phase.name + "`: " + error.what());
      }
    }
    workshop_.clear();
    tally_trim(workshop_.heap.self());
    return Levels::now();
  }

  [[nodiscard]] const test::TestHeap& heap() const { return workshop_.heap; }
  [[nodiscard]] std::uint64_t forks() const { return forks_; }

 private:
  // One snapshot a millisecond, so that the reader takes no core from the workers.
  void watch_books() {
    const tally_stats now = heap().stats();
    const std::string rule = test::broken_rule(std::exchange(last_stats_, now), now);
    if (!rule.empty()) throw std::runtime_error("a snapshot broke the rule " + rule);
    std::this_thread::sleep_for(1ms);
  }

  void run(const Phase& phase) {
    tally_trace_step(heap().get(), phase.name);
    const std::uint64_t rounds =
        phase.twist == Phase::Twist::kShortThreads ? std::min<std::uint64_t>(settings_.chores, 25) : 1;
    for (std::uint64_t round = 0; round < rounds; ++round) {
      run_workers(workshop_, phase.plan, settings_.threads, settings_.chores / rounds, ++seed_, [&] {
        watch_books();
        if (phase.twist == Phase::Twist::kForks) work_in_child(workshop_, phase.plan, ++forks_);
      });
    }
    if (phase.twist != Phase::Twist::kThenIdle) return;
    tally_leave(heap().self());
    std::this_thread::sleep_for(70ms);
    tally_enter(heap().self());
  }

  const Settings& settings_;
  Workshop workshop_;
  std::uint64_t seed_, forks_ = 0;
  tally_stats last_stats_ = heap().stats();
};

void leak_on_purpose() {
  constexpr std::size_t kBytes = test::kMiB;
  for (int i = 0; i < 16; ++i) {
    std::memset(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 1, kBytes);
  }
  open("/dev/null", O_RDONLY);
  std::thread(pause).detach();
}

// The reader says whether the trace is whole, and the books how many collections it must hold.
void check_files(const test::TestHeap& heap, const test::ScratchFolder& folder) {
  const std::uint64_t collections = heap.gc().collections;
  test::require(tally_trace_stop(heap.get()) == TALLY_OK);
  const TraceSummary summary = TraceSummary::of_file(folder.path("trace"));
  test::insist(summary.is_whole, "the trace is whole");
  expect_equal(summary.collections, collections, "the number of collections in the trace");
  for (const char* name : {"metrics", "dump"}) {
    test::insist(std::filesystem::file_size(folder.path(name)) != 0, "there are metrics and a dump");
  }
}

void soak(const Settings& settings) {
  const test::ScratchFolder folder;
  test::Flags flags{"--mem-trace=" + folder.path("trace"), "--mem-metrics-file=" + folder.path("metrics"),
                    "--mem-stats-interval=100ms", "--mem-dump=" + folder.path("dump"), "--mem-idle=20ms"};
  // TSan cannot follow a thread that a forked child starts.
  if (test::kIsSanitized) flags.insert(flags.end(), {"--gc-threads=1", "--mem-idle=off"});
  flags.insert(flags.end(), settings.flags.begin(), settings.flags.end());
  Soak soak(settings, flags);

  const Clock::time_point start = Clock::now();
  const auto seconds = [&] { return static_cast<std::uint64_t>((Clock::now() - start) / 1s); };
  std::vector<Levels> cycles;
  for (std::uint64_t next_line = 0; cycles.size() < kLeastCycles || seconds() < settings.seconds;) {
    if (settings.leaks) leak_on_purpose();
    cycles.push_back(soak.run_cycle());
    if (cycles.size() > kLeastCycles && seconds() < next_line) continue;
    next_line = seconds() + 30;
    std::printf("%5" PRIu64 " s, cycle %zu: %s\n", seconds(), cycles.size(), cycles.back().text().c_str());
    std::fflush(stdout);
  }

  const tally_stats stats = soak.heap().stats();
  std::printf("%zu cycles in %" PRIu64 " s: %" PRIu64 " MiB in %" PRIu64 " objects and blocks, %" PRIu64
              " collections, %" PRIu64 " forks; at the end %s\n",
              cycles.size(), seconds(), stats.total.allocated_bytes / test::kMiB, stats.total.allocated_objects,
              stats.collections, soak.forks(), cycles.back().text().c_str());
  check_files(soak.heap(), folder);
  if (const std::string risen = risen_levels(cycles); !risen.empty()) throw std::runtime_error("these rose: " + risen);
  std::puts("The books balanced throughout, and the process stayed flat.");
}

}  // namespace
}  // namespace tally::soak

int main(int argc, char** argv) {
  tally::soak::Settings settings;
  if (!tally::soak::try_parse(argc, argv, settings)) return std::fputs(tally::soak::kUsage, stderr), 2;
  try {
    tally::soak::soak(settings);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tally-soak: %s\n", error.what());
    return 1;
  }
}
