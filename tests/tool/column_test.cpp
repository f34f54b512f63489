#include "memory/column.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <vector>

namespace tally {
namespace {

// It passes from `malloc` to a mapping at 2 MiB, and is then remapped twice.
TEST(Column, HoldsWhatAVectorWouldAsItGrows) {
  std::mt19937_64 random(1);
  Column<std::uint64_t> column;
  std::vector<std::uint64_t> expected;
  while (expected.size() < 600'000) {
    const std::uint64_t cell = random();
    const std::size_t size = expected.size() / 8 * 7 + random() % (expected.size() / 2 + 9);
    column.resize(size, cell);
    expected.resize(size, cell);
    column.push_back(~cell);
    expected.push_back(~cell);
  }
  const Column<std::uint64_t> copy = column;
  column = Column<std::uint64_t>(2);
  EXPECT_TRUE(std::vector(copy.begin(), copy.end()) == expected);
  EXPECT_EQ(std::vector(column.begin(), column.end()), std::vector<std::uint64_t>(2));
}

}  // namespace
}  // namespace tally
