// Random mutators against a model of the heap. GTEST_RANDOM_SEED=N, from 1 to 99999, gives other runs.
#include <gtest/gtest.h>

#include <deque>
#include <string>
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
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

// The steps are shared out among the mutators.
constexpr Workload kTiny{.steps = 6000, .chain_growth = 20, .max_objects = 300};
constexpr Workload kSmall{.steps = 12'000, .chain_growth = 300, .max_objects = 5000};
constexpr Workload kOverfull{.steps = 4000, .chain_growth = 4000, .max_objects = 1'000'000};
constexpr Workload kLarge{.steps = 2000, .chain_growth = 20'000, .max_objects = 60'000};

std::vector<Scenario> scenarios() {
  const std::vector<Scenario> bases{
      {"OneThread", {"--gc-threads=1"}, 1, kSmall, TALLY_CAUSE_EXPLICIT},
      {"Verified", {"--gc-verify", "--gc-trigger=every:500"}, 1, kSmall, TALLY_CAUSE_TRIGGER},
      {"Threads", {"--gc-trigger=growth:16K"}, 4, kSmall, TALLY_CAUSE_TRIGGER},
      {"Stressed", {"--gc-stress=5", "--gc-verify"}, 1, kTiny, TALLY_CAUSE_STRESS},
      {"StressedThreads", {"--gc-stress=23"}, 3, kTiny, TALLY_CAUSE_STRESS},
      {"AtTheLimit", {"--mem-limit=1.5M", "--gc-verify"}, 1, kOverfull, TALLY_CAUSE_LAST_RESORT},
      {"ThreadsAtTheLimit", {"--mem-limit=2M", "--gc-threads=2"}, 3, kOverfull, TALLY_CAUSE_LAST_RESORT},
      {"TwoTracers", {"--gc-threads=2"}, 1, kLarge, TALLY_CAUSE_EXPLICIT},
      {"FourTracers", {"--gc-threads=4", "--mem-limit=24M"}, 2, kLarge, TALLY_CAUSE_EXPLICIT},
  };
  std::vector<Scenario> all;
  for (const auto& [suffix, mode] : {std::pair{"InPlace", "in-place"}, {"Copying", "copying"}, {"Auto", "auto"}}) {
    for (Scenario scenario : bases) {
      scenario.name += suffix;
      scenario.workload.steps /= scenario.mutators;
      scenario.flags.push_back(std::string("--gc-nursery=") + mode);
      all.push_back(scenario);
    }
  }
  return all;
}

class Fuzz : public testing::TestWithParam<Scenario> {};

TEST_P(Fuzz, HeapAgreesWithTheModel) {
  const Scenario& scenario = GetParam();
  SCOPED_TRACE(scenario.name);
  const std::uint64_t seed = std::hash<std::string>()(scenario.name) + GTEST_FLAG_GET(random_seed);
  World world(scenario.flags, encodings()[seed % encodings().size()]);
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
  EXPECT_GT(tally_stats_read(world.heap.get()).heap.moved_objects, 0);
}

INSTANTIATE_TEST_SUITE_P(, Fuzz, testing::ValuesIn(scenarios()));

TEST(FuzzModel, NoticesBooksThatDiffer) {
  World world({}, encodings().front());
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
