#pragma once

#include <cstdint>

#include "base/race_point.h"

namespace tally::test {

// While it lasts, threads give up their CPU or dawdle at the library's race points. The seed picks how often at each
// kind of point, and each thread's choices; the kernel still picks who runs. Only a TSan build has the points.
// GTEST_RANDOM_SEED=N, from 1 to 99999, gives other seeds.
class Yields {
 public:
  Yields();
  Yields(const Yields&) = delete;
  Yields& operator=(const Yields&) = delete;
  ~Yields();

  // From the test's name.
  const std::uint64_t seed;
};

}  // namespace tally::test
