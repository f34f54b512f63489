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
  std::uint32_t least_tracing_threads = 1;
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

constexpr Workload kTiny{.steps = 1500, .chain_growth = 20, .max_objects = 300};
constexpr Workload kSmall{.steps = 6000, .chain_growth = 300, .max_objects = 5000};
constexpr Workload kOverfull{.steps = 1500, .chain_growth = 4000, .max_objects = 1'000'000};
constexpr Workload kLarge{.steps = 1200, .chain_growth = 20'000, .max_objects = 60'000};

std::vector<Scenario> scenarios() {
  const std::vector<Scenario> bases{
      {"OneThread", {"--gc-threads=1"}, 1, kSmall},
      {"Verified", {"--gc-verify", "--gc-trigger=every:500"}, 1, kSmall},
      {"Threads", {"--gc-trigger=growth:300K"}, 4, kSmall},
      {"Stressed", {"--gc-stress=5", "--gc-verify"}, 1, kTiny},
      {"StressedThreads", {"--gc-stress=23"}, 3, kTiny},
      {"AtTheLimit", {"--mem-limit=2M", "--gc-verify"}, 1, kOverfull},
      {"ThreadsAtTheLimit", {"--mem-limit=3M", "--gc-threads=2"}, 3, kOverfull},
      {"TwoTracers", {"--gc-threads=2"}, 1, kLarge, 2},
      {"FourTracers", {"--gc-threads=4", "--mem-limit=24M"}, 2, kLarge, 2},
  };
  std::vector<Scenario> all;
  for (const auto& [suffix, mode] : {std::pair{"InPlace", "in-place"}, {"Copying", "copying"}, {"Auto", "auto"}}) {
    for (Scenario scenario : bases) {
      scenario.name += suffix;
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
  RecordProperty("collections", static_cast<int>(tally_gc_stats_read(world.heap.get()).collections));
  EXPECT_GE(world.most_tracing_threads, scenario.least_tracing_threads);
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
