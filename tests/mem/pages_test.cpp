// scripts/check-aarch64 runs this with each page size, which it gives in TALLY_TEST_PAGE_BYTES.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "support/test_heap.h"

namespace tally::test {
namespace {

TEST(Pages, AHumongousObjectTakesWholeOnes) {
  const char* const expected = std::getenv("TALLY_TEST_PAGE_BYTES");
  const std::size_t page = expected != nullptr ? std::stoul(expected) : getpagesize();
  const TestHeap heap;
  require(tally_alloc(heap.self(), kBlob, 64 * kKiB) != nullptr);
  EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).committed_bytes, 64 * kKiB + page) << "its descriptor begins another";
}

}  // namespace
}  // namespace tally::test
