// A large heap's next pages become resident before it uses them, by the kernel's own account.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <atomic>
#include <thread>

#include "guest/process.h"
#include "mem/prefaulter.h"
#include "mem/region.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

// Grows past `bytes`, up to the first object of a chunk. Gives that chunk's last page, which nothing has touched.
Address grow_into_a_new_chunk(const TestHeap& heap, std::size_t bytes) {
  const auto next_chunk = [&] {
    return Address::of(tally_alloc(heap.self(), kBlob, 8 * kKiB)).align_down(kChunkBytes);
  };
  Address last{};
  for (std::size_t made = 0; made < bytes; made += 8 * kKiB) last = next_chunk();
  Address chunk = last;
  while (chunk == last) chunk = next_chunk();
  return chunk + (kChunkBytes - Os::real().page_bytes());
}

bool is_resident(Address page) {
  unsigned char state = 0;
  require(mincore(page.as(), 1, &state) == 0);
  return (state & 1) != 0;
}

TEST(Prefaulting, HelpsALargeHeapUntilItsFreeMemoryIsReleased) {
  const TestHeap heap({"--gc-trigger=never", "--gc-threads=2"});
  const Address page = grow_into_a_new_chunk(heap, 36 * kMiB);
  EXPECT_TRUE(eventually([&] { return is_resident(page); }));
  tally_release_free_memory(heap.get());
  EXPECT_FALSE(is_resident(page));
}

TEST(Prefaulting, SparesASmallHeapAndOneWithASingleThread) {
  const TestHeap small({"--gc-trigger=never", "--gc-threads=2"});
  const TestHeap alone({"--gc-trigger=never", "--gc-threads=1"});
  const TestHeap large({"--gc-trigger=never", "--gc-threads=2"});
  const Address pages[] = {grow_into_a_new_chunk(small, 10 * kMiB), grow_into_a_new_chunk(alone, 36 * kMiB)};
  // One thread serves all heaps in order, so their turns would have come by then.
  const Address later = grow_into_a_new_chunk(large, 36 * kMiB);
  ASSERT_TRUE(eventually([&] { return is_resident(later); }));
  for (const Address page : pages) EXPECT_FALSE(is_resident(page));
}

TEST(Prefaulting, CancellingWaitsForTheKernel) {
  struct SlowOs final : Os {
    void prefault(Address, std::size_t) noexcept override {
      ++begun;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      ++ended;
    }
    std::atomic<int> begun = 0, ended = 0;
  } os;
  Prefaulter prefaulter(os);
  prefaulter.request({}, kMiB);
  ASSERT_TRUE(eventually([&] { return os.begun == 1; }));
  prefaulter.cancel();
  EXPECT_EQ(os.ended, 1);
}

}  // namespace
}  // namespace tally::test
