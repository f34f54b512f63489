// Random mutators against a model of the heap. GTEST_RANDOM_SEED=N, from 1 to 99999, gives other runs.
#include <gtest/gtest.h>

#include <deque>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "gc/fuzz/actor.h"

namespace tally::fuzz {
namespace {

struct Scenario {
  std::string name;
  test::Flags flags;
  std::size_t mutators;
  Workload workload;
  tally_cause expected_cause;  // Shows that the run got to what it is there to test.
  Scanning scanning = Scanning::kNoStacks;
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

// The steps are shared out among the mutators.
constexpr Workload kTiny{.steps = 6000, .chain_growth = 20, .max_objects = 300};
constexpr Workload kSmall{.steps = 12'000, .chain_growth = 300, .max_objects = 5000};
constexpr Workload kOverfull{.steps = 4000, .chain_growth = 1000, .max_objects = 20'000, .fills_the_heap = true};
constexpr Workload kCrowded{.steps = 2400, .chain_growth = 600, .max_objects = 10'000, .fills_the_heap = true};
constexpr Workload kLarge{.steps = 2000, .chain_growth = 20'000, .max_objects = 60'000};

bool is_left_out(const Scenario& scenario, std::string_view nursery) {
#ifdef __SANITIZE_THREAD__  // It is slow, and has nothing to find in one thread.
  if (nursery == "auto" || nursery == "none" || (scenario.mutators == 1 && scenario.name != "TwoTracers")) return true;
#endif
  return nursery == "none" && scenario.name != "Verified" && scenario.name != "TwoTracers";
}

std::vector<Scenario> scenarios() {
  constexpr Scanning kAllStacks = Scanning::kThreadsAndSomeFibers;
  const std::vector<Scenario> bases{
      {"OneThread", {"--gc-threads=1"}, 1, kSmall, TALLY_CAUSE_EXPLICIT},
      {"Verified", {"--gc-verify", "--gc-trigger=every:500"}, 1, kSmall, TALLY_CAUSE_TRIGGER},
      {"Threads", {"--gc-trigger=growth:16K"}, 4, kSmall, TALLY_CAUSE_TRIGGER},
      {"Stressed", {"--gc-stress=5", "--gc-verify"}, 1, kTiny, TALLY_CAUSE_STRESS},
      {"StressedThreads", {"--gc-stress=23"}, 3, kTiny, TALLY_CAUSE_STRESS},
      {"AtTheLimit", {"--mem-limit=1.5M", "--gc-verify"}, 1, kOverfull, TALLY_CAUSE_LAST_RESORT},
      {"ThreadsAtTheLimit", {"--mem-limit=2M", "--gc-threads=2"}, 3, kCrowded, TALLY_CAUSE_LAST_RESORT},
      {"TwoTracers", {"--gc-threads=2"}, 1, kLarge, TALLY_CAUSE_EXPLICIT},
      {"FourTracers", {"--gc-threads=4", "--mem-limit=24M"}, 2, kLarge, TALLY_CAUSE_EXPLICIT},
      {"ScannedFibers", {"--gc-trigger=growth:64K"}, 2, kSmall, TALLY_CAUSE_TRIGGER, Scanning::kSomeFibers},
      {"ScannedThreads", {"--gc-trigger=growth:64K"}, 3, kSmall, TALLY_CAUSE_TRIGGER, kAllStacks},
      {"ScannedStressed", {"--gc-stress=11", "--gc-verify"}, 2, kTiny, TALLY_CAUSE_STRESS, kAllStacks},
      {"ScannedAtTheLimit", {"--mem-limit=1.5M", "--gc-threads=1"}, 1, kOverfull, TALLY_CAUSE_LAST_RESORT, kAllStacks},
      {"ScannedThreadsAtTheLimit", {"--mem-limit=2M"}, 2, kCrowded, TALLY_CAUSE_LAST_RESORT, kAllStacks},
  };
  std::vector<Scenario> all;
  for (const auto& [suffix, mode] :
       {std::pair{"InPlace", "in-place"}, {"Copying", "copying"}, {"Auto", "auto"}, {"None", "none"}}) {
    for (Scenario scenario : bases) {
      if (is_left_out(scenario, mode)) continue;
      scenario.name += suffix;
      scenario.workload.steps /= scenario.mutators;
      scenario.flags.push_back(std::string("--gc-nursery=") + mode);
      all.push_back(scenario);
    }
  }
  return all;
}

void expect_every_case(const World& world, std::size_t mutators) {
  const Coverage& met = world.model.coverage;
  EXPECT_GT(met.weak_references_cleared, 0);
  EXPECT_GT(met.ephemerons_cleared, 0);
  EXPECT_GT(met.ephemerons_kept_late, 0);
  EXPECT_GT(met.weak_handles_cleared, 0);
  EXPECT_GT(met.weak_roots_cleared, 0);
  EXPECT_GT(met.finalizers_queued, 0);
  EXPECT_GT(met.resurrections, 0);
  EXPECT_GT(met.conservative_keeps, 0);
  EXPECT_GT(met.owned_sets_died, 0);
  EXPECT_EQ(met.fibers_migrated != 0, mutators > 1);
}

class Fuzz : public testing::TestWithParam<Scenario> {};

TEST_P(Fuzz, HeapAgreesWithTheModel) {
  const Scenario& scenario = GetParam();
  SCOPED_TRACE(scenario.name);
  const std::uint64_t seed = std::hash<std::string>()(scenario.name) + GTEST_FLAG_GET(random_seed);
  World world(scenario.flags, encodings()[seed % encodings().size()], scenario.scanning);
  // There will be no memory to list all that a range this long points to.
  if (scenario.workload.fills_the_heap && scenario.mutators == 1) world.ranges.back().words.resize(40'000);
  std::deque<Actor> actors;
  for (std::size_t i = 0; i < scenario.mutators; ++i) {
    actors.emplace_back(world, scenario.workload, seed * scenario.mutators + i, scenario.mutators == 1);
  }
  {
    std::deque<std::jthread> threads;
    for (Actor& actor : actors) threads.emplace_back(&Actor::run, &actor);
  }
  ASSERT_EQ(world.model.failure(), "");
  actors.front().finish();
  ASSERT_EQ(world.model.failure(), "");
  EXPECT_GT(tally_cause_timing_read(world.heap.get(), scenario.expected_cause).count, 0);
  // Stale words on the threads' stacks may hold every region of a small heap in place.
  if (scenario.scanning != Scanning::kThreadsAndSomeFibers || scenario.name.ends_with("Copying")) {
    EXPECT_GT(world.model.coverage.hashed_moves, 0);
  }
  if (scenario.workload.steps * scenario.mutators == kSmall.steps) expect_every_case(world, scenario.mutators);
}

INSTANTIATE_TEST_SUITE_P(, Fuzz, testing::ValuesIn(scenarios()));

TEST(FuzzModel, NoticesBooksThatDiffer) {
  World world({}, encodings().front(), Scanning::kNoStacks);
  tally_mutator* self = tally_attach(world.heap.get());
  world.model.add_object(tally_alloc(self, 1, 24), 1, 24, /*non_movable=*/false);
  world.model.check_books();
  ASSERT_EQ(world.model.failure(), "");
  tally_alloc(self, 1, 24);
  world.model.check_books();
  EXPECT_EQ(world.model.failure(), "after collection 0, object.allocated_bytes is 48, not 24");
}

}  // namespace
}  // namespace tally::fuzz
