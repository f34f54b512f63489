#include "faults/sweep.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <numeric>

#include "base/check.h"
#include "guest/process.h"
#include "support/scratch_folder.h"
#include "trace/recording.h"

extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace tally::test {
namespace {

// What the children of one sweep share with the test.
struct Figures {
  std::array<std::uint64_t, kCallNames.size()> points{};
  std::uint64_t runs = 0;
};

const ScratchFolder* sweep_folder = nullptr;

std::string stderr_path() { return sweep_folder->path("stderr"); }

// Leaves a message that names no lack of anything.
void forget_last_error() { tally_options_set(nullptr, nullptr, nullptr); }

struct Holdings {
  std::int64_t blocks = malloced_blocks(), mapped = mapped_bytes(), descriptors = open_descriptors();

  static std::int64_t open_descriptors() {
    std::int64_t count = 0;
    for (int descriptor = 0; descriptor < 24; ++descriptor) count += fcntl(descriptor, F_GETFD) != -1 ? 1 : 0;
    return count;
  }
};

nlink_t thread_count() {
  struct stat tasks{};
  check(stat("/proc/self/task", &tasks) == 0, "/proc is there");
  return tasks.st_nlink;
}

// Gives what the process holds more of than before, or null.
const char* run_once(Scenario scenario, RefusalPlan plan) {
  alarm(120);
  for (const auto& file : std::filesystem::directory_iterator(scratch_path(""))) std::filesystem::remove_all(file);
  check(ftruncate(STDERR_FILENO, 0) == 0, "stderr is a file");
  std::construct_at(&refusals())->plan = plan;

  static const nlink_t kThreads = thread_count();
  const Holdings before;
  std::thread([=] {
    forget_last_error();
    scenario();
  }).join();
  while (thread_count() != kThreads) usleep(20);  // Or the alarm reports a thread that never ends.
  end_refusals();
  const Holdings after;
  check(after.descriptors == before.descriptors, "no descriptor leaks");
  if (after.blocks > before.blocks) return "blocks from malloc";
  return after.mapped > before.mapped ? "mappings" : nullptr;
}

// The C library and mimalloc fill caches. Only a leak grows each time.
void run_without_leak(Scenario scenario, RefusalPlan plan) {
  for (int repeats = 0; const char* growing = run_once(scenario, plan); ++repeats) {
    if (repeats == 4) die("%s leak", growing);
  }
}

// `run` gives false to end the walk.
bool walk_points(Figures& figures, const std::function<bool(RefusalPlan)>& run) {
  const auto try_run = [&](RefusalPlan plan) { return ++figures.runs, run(plan); };
  for (const Side side : {Side::kCaller, Side::kOtherThreads}) {
    for (std::uint64_t nth = 1;; ++nth) {
      if (!try_run({nth, side, Aftermath::kNothing})) return false;
      if (!has_refused()) break;
      ++figures.points[static_cast<std::size_t>(refusals().first.load())];
      if (!try_run({nth, side, Aftermath::kEverything})) return false;
      const bool would_differ = std::popcount(refusals().kinds.load()) > 1;
      if (would_differ && !try_run({nth, side, Aftermath::kItsKind})) return false;
    }
  }
  return true;
}

bool succeeds_in_child(const std::function<void()>& work) {
  std::fflush(nullptr);
  return succeeds(start_child([&] {
    dup2(open(stderr_path().c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO);
    work();
  }));
}

void run_sweep(std::initializer_list<Call> expected, const std::function<bool(Figures&)>& walk) {
  const ScratchFolder folder;
  sweep_folder = &folder;
  std::filesystem::create_directory(scratch_path(""));
  const RefusalRecord& record = refusals();
  auto& figures =
      *new (mmap(nullptr, sizeof(Figures), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Figures;

  constexpr std::array kAftermaths{"alone", "with the later ones of its kind", "with all later calls"};
  ASSERT_TRUE(walk(figures)) << "call " << record.plan.nth << " of the "
                             << (record.plan.side == Side::kCaller ? "caller" : "other threads") << " ("
                             << (has_refused() ? kCallNames[static_cast<int>(record.first.load())] : "not reached")
                             << "), refused " << kAftermaths[static_cast<int>(record.plan.aftermath)] << ":\n"
                             << read_file(stderr_path());
  for (const Call call : expected) {
    EXPECT_NE(figures.points[static_cast<int>(call)], 0U)
        << "no call of the kind " << kCallNames[static_cast<int>(call)];
  }
  std::printf("Swept %lu points in %lu runs:", std::reduce(figures.points.begin(), figures.points.end()), figures.runs);
  for (std::size_t kind = 0; kind < kCallNames.size(); ++kind)
    std::printf(" %s=%lu", kCallNames[kind], figures.points[kind]);
  std::printf("\n");
}

}  // namespace

void sweep(Scenario scenario, std::initializer_list<Call> expected) {
  run_sweep(expected, [=](Figures& figures) {
    return succeeds_in_child([&] {
      run_without_leak(scenario, {});
      walk_points(figures, [=](RefusalPlan plan) { return run_without_leak(scenario, plan), true; });
      if (__lsan_do_leak_check != nullptr) __lsan_do_leak_check();
    });
  });
}

void sweep_first_use(Scenario scenario, std::initializer_list<Call> expected) {
  run_sweep(expected, [=](Figures& figures) {
    return walk_points(figures, [=](RefusalPlan plan) { return succeeds_in_child([=] { run_once(scenario, plan); }); });
  });
}

bool has_refused() { return refusals().kinds != 0; }

bool succeeded(bool result) {
  if (result) return true;
  const std::string_view message = tally_last_error();
  constexpr std::array kCauses{"out of memory", "out of resources", "cannot write", "did not load", "the OS "};
  if (!has_refused() ||
      std::ranges::none_of(kCauses, [&](auto cause) { return message.find(cause) != message.npos; })) {
    die("a call failed with the wrong cause, or none: %s", tally_last_error());
  }
  forget_last_error();
  return false;
}

std::string scratch_path(const std::string& name) { return sweep_folder->path("files/" + name); }

std::size_t scratch_file_count() { return std::distance(std::filesystem::directory_iterator(scratch_path("")), {}); }

bool has_warned(const char* words) {
  const Truce truce;
  return read_file(stderr_path()).contains(words);
}

}  // namespace tally::test
