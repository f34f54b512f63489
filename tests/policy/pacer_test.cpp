// The sizing and nursery policies, run against simulated programs with no heap behind them.

#include "gc/pacer.h"
#include "gc/nursery_policy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

namespace tally {
namespace {

constexpr std::uint64_t kStepBytes = 128 * kKiB;
constexpr std::uint64_t kMachineBytes = std::uint64_t{64} << 30;

struct Program {
  std::function<std::uint64_t(std::uint64_t allocated)> live_bytes;
  // What a young collection keeps of the bytes allocated since the last one.
  std::function<std::uint64_t(std::uint64_t young)> young_survivors;
  std::uint64_t remembered_slots = 0;
  std::uint64_t run_bytes = 64 * kKiB;
};

struct Simulation {
  Simulation(Program simulated, std::uint64_t limit_bytes)
      : program(std::move(simulated)),
        capacity(limit_bytes != 0 ? limit_bytes : kMachineBytes),
        pacer(limit_bytes != 0, capacity, NurseryMode::kAuto) {}

  void allocate(std::uint64_t bytes) {
    for (const std::uint64_t end = allocated + bytes; allocated < end; allocated += kStepBytes) {
      now.request_bytes = kStepBytes;
      if (const tally_collect_kind kind = pacer.decide(now); kind != TALLY_COLLECT_NONE) collect(kind);
      now.footprint_bytes += kStepBytes;
      peak = std::max(peak, now.footprint_bytes);
    }
  }

  void collect(tally_collect_kind kind) {
    Outcome outcome;
    outcome.full = kind != TALLY_COLLECT_YOUNG;
    outcome.copying = !outcome.full && nursery.copying();
    outcome.young_bytes = now.footprint_bytes - now.footprint_after_bytes;
    outcome.promoted_bytes = std::min(outcome.young_bytes, program.young_survivors(outcome.young_bytes));
    outcome.footprint_bytes = now.footprint_after_bytes + outcome.promoted_bytes;
    if (outcome.full) {
      now.live_bytes = outcome.footprint_bytes = std::min(now.footprint_bytes, program.live_bytes(allocated));
      outcome.promoted_bytes = std::min(outcome.promoted_bytes, now.live_bytes);
    } else if (!outcome.copying || nursery.wants_sample()) {
      outcome.promoted_run_bytes = outcome.promoted_bytes != 0 ? program.run_bytes : 0;
    }
    outcome.remembered_slots = program.remembered_slots;
    outcome.capacity_bytes = capacity;
    nursery.record(outcome);
    pacer.record(outcome, nursery.copying());
    now.footprint_bytes = now.footprint_after_bytes = outcome.footprint_bytes;
    traced += outcome.full ? outcome.footprint_bytes : outcome.promoted_bytes;
    ++(outcome.full ? fulls : youngs);
  }

  Program program;
  std::uint64_t capacity;
  Pacer pacer;
  NurseryPolicy nursery{NurseryMode::kAuto};
  tally_trigger_info now{};
  std::uint64_t allocated = 0, peak = 0, traced = 0, fulls = 0, youngs = 0;
};

auto constant(std::uint64_t bytes) {
  return [bytes](std::uint64_t) { return bytes; };
}
std::uint64_t everything(std::uint64_t bytes) { return bytes; }

TEST(Pacer, ATableOfSurvivorsGetsFewYoungCollections) {
  Simulation simulation({constant(100 * kMiB), everything, /*remembered_slots=*/100'000}, 200 * kMiB);
  simulation.allocate(2000 * kMiB);
  EXPECT_LE(simulation.fulls, 21);
  EXPECT_LT(simulation.youngs, 100);
}

TEST(Pacer, BurstsOfSurvivorsDoNotKeepTheNurseryAway) {
  Simulation simulation({constant(100 * kMiB), everything, /*remembered_slots=*/100'000}, 200 * kMiB);
  simulation.allocate(300 * kMiB);
  const std::uint64_t fulls = simulation.fulls;
  for (int burst = 0; burst < 50; ++burst) {
    simulation.program.young_survivors = constant(0);
    simulation.allocate(200 * kMiB);
    simulation.program.young_survivors = everything;
    simulation.allocate(4 * kMiB);
  }
  EXPECT_LE(simulation.fulls - fulls, 8);  // With no nursery there would be a hundred.
}

TEST(Pacer, GarbageStaysInTheSmallestNursery) {
  Simulation simulation({constant(0), constant(0)}, 0);
  simulation.allocate(1000 * kMiB);
  EXPECT_LE(simulation.peak, Pacer::kLeastNurseryBytes);
  EXPECT_EQ(simulation.fulls, 0);
}

TEST(Pacer, AGrowingHeapIsTracedABoundedNumberOfTimes) {
  for (const std::uint64_t bytes : {100 * kMiB, 1000 * kMiB, 10'000 * kMiB}) {
    Simulation simulation({everything, everything}, 0);
    simulation.allocate(bytes);
    EXPECT_LT(simulation.traced, 3 * bytes);
  }
}

TEST(Pacer, WithNoLimitTheHeapFollowsTheLiveSizeUpAndDown) {
  Simulation simulation({constant(200 * kMiB), everything}, 0);
  simulation.allocate(4000 * kMiB);
  EXPECT_LE(simulation.peak, 325 * kMiB);
  simulation.program.live_bytes = constant(10 * kMiB);
  simulation.allocate(4000 * kMiB);
  EXPECT_EQ(simulation.pacer.target_bytes(), 20 * kMiB);
}

TEST(Pacer, ATargetThatHasBegunToFadeGoesAllTheWay) {
  Simulation simulation({constant(200 * kMiB), everything}, 0);
  simulation.allocate(1000 * kMiB);
  simulation.program = {constant(kMiB), constant(0)};
  simulation.collect(TALLY_COLLECT_FULL);
  simulation.allocate(1000 * kMiB);
  EXPECT_EQ(simulation.pacer.target_bytes(), 5 * kMiB);
}

TEST(Pacer, OldDataThatDiesIsNoticedThoughNothingIsPromoted) {
  Simulation simulation({constant(100 * kMiB), everything}, 0);
  simulation.allocate(400 * kMiB);
  simulation.program.young_survivors = constant(0);
  simulation.allocate(1000 * kMiB);
  const std::uint64_t fulls = simulation.fulls;
  simulation.allocate(20'000 * kMiB);
  EXPECT_LE(simulation.fulls - fulls, 3);

  simulation.program.live_bytes = constant(kMiB);
  simulation.allocate(60'000 * kMiB);
  EXPECT_EQ(simulation.pacer.target_bytes(), 5 * kMiB);
}

TEST(Pacer, AGivenLimitIsUsedButAHugeOneIsNotFilled) {
  Simulation tight({constant(50 * kMiB), everything}, 150 * kMiB);
  tight.allocate(4000 * kMiB);
  EXPECT_EQ(tight.peak, 150 * kMiB);

  Simulation huge({constant(50 * kMiB), everything}, 10'000 * kMiB);
  huge.allocate(4000 * kMiB);
  EXPECT_LE(huge.peak, 200 * kMiB);
}

TEST(Pacer, TheNurseryGrowsPastWhatIsUnderConstructionAndShrinksAfterwards) {
  Simulation simulation({constant(50 * kMiB), everything}, 400 * kMiB);
  simulation.allocate(200 * kMiB);
  simulation.program.young_survivors = constant(kMiB);
  simulation.allocate(500 * kMiB);
  const std::uint64_t traced = simulation.traced;
  simulation.allocate(4000 * kMiB);
  EXPECT_LT(simulation.traced - traced, 4000 * kMiB / 12);

  simulation.program.young_survivors = constant(0);
  simulation.allocate(500 * kMiB);
  EXPECT_EQ(simulation.pacer.nursery_bytes(), Pacer::kLeastNurseryBytes);
}

TEST(Pacer, YoungCollectionsThatDeadOldObjectsMakeFutileAreSkipped) {
  // A queue of 10 MiB: a young collection keeps all of it that has passed through.
  Simulation simulation({constant(10 * kMiB), everything, 1}, 40 * kMiB);
  simulation.allocate(10'000 * kMiB);
  EXPECT_LT(simulation.youngs * 10, simulation.fulls);
  EXPECT_LT(simulation.traced, 10'000 * kMiB / 2);

  simulation.program = {constant(10 * kMiB), constant(0)};
  const std::uint64_t fulls = simulation.fulls;
  simulation.allocate(1000 * kMiB);
  EXPECT_LE(simulation.fulls - fulls, 4) << "once no old object refers to a young one";
}

TEST(NurseryPolicy, CopiesScatteredOrRememberedSurvivorsAndNoticesWhenThatEnds) {
  Simulation simulation({constant(20 * kMiB), [](std::uint64_t young) { return young / 8; }}, 100 * kMiB);
  const auto settles_on_copying = [&](std::uint64_t run_bytes, std::uint64_t remembered_slots) {
    simulation.program.run_bytes = run_bytes;
    simulation.program.remembered_slots = remembered_slots;
    simulation.allocate(500 * kMiB);
    return simulation.nursery.copying();
  };
  EXPECT_FALSE(settles_on_copying(64 * kKiB, 0));
  EXPECT_TRUE(settles_on_copying(100, 0));
  EXPECT_EQ(simulation.pacer.nursery_bytes(), Pacer::kLeastNurseryBytes);
  EXPECT_FALSE(settles_on_copying(64 * kKiB, 0));
  EXPECT_TRUE(settles_on_copying(64 * kKiB, 1'000'000));
}

}  // namespace
}  // namespace tally
