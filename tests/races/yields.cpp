#include "races/yields.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <random>
#include <string>

#include "base/waiting.h"

// By default TSan ends a forked child that starts a thread.
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }

namespace tally::test {
namespace {

std::uint64_t seed_of_this_test() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const char* const parameter = test.value_param() != nullptr ? test.value_param() : "";
  return std::hash<std::string>()(std::string(test.name()) + parameter) + GTEST_FLAG_GET(random_seed);
}

#ifdef __SANITIZE_THREAD__
// Relaxed throughout, so that the yields hide no race from TSan.
struct Point {
  std::atomic<unsigned> one_in, yields;
};
std::array<Point, static_cast<std::size_t>(RacePoint::kCount)> points;
std::atomic<std::uint64_t> next_thread_seed;

void maybe_yield(RacePoint where) {
  thread_local std::minstd_rand random(next_thread_seed.fetch_add(1, std::memory_order_relaxed));
  Point& point = points[static_cast<std::size_t>(where)];
  if (random() % point.one_in.load(std::memory_order_relaxed) != 0) return;
  point.yields.fetch_add(1, std::memory_order_relaxed);
  if (random() % 2 == 0) sched_yield();  // Which does nothing while there is a CPU for every thread.
  for (auto spins = random() % 300; spins != 0; --spins) spin_pause();
}
#endif

}  // namespace

Yields::Yields() : seed(seed_of_this_test()) {
#ifdef __SANITIZE_THREAD__
  std::mt19937_64 random(seed);
  for (std::size_t index = 0; index < points.size(); ++index) {
    const bool is_frequent = RacePoint(index) == RacePoint::kFork || RacePoint(index) == RacePoint::kSequence;
    points[index].one_in = (is_frequent ? 32 : 1) << random() % 3;
    points[index].yields = 0;
  }
  next_thread_seed = random();
  race_hook = maybe_yield;
#endif
}

Yields::~Yields() {
#ifdef __SANITIZE_THREAD__
  race_hook = nullptr;
  for (std::size_t index = 0; index < points.size(); ++index) {
    EXPECT_GT(points[index].yields, 0) << "no thread yielded at race point " << index;
  }
#endif
}

}  // namespace tally::test
