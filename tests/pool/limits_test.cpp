#include <gmock/gmock.h>

#include <cstring>

#include "api/heap.h"
#include "mem/counting_os.h"
#include "pool/test_pool.h"

namespace tally::test {
namespace {

TEST(PoolLimit, FailsCleanlyAndRecoversAtEverySize) {
  const TestPool pool({"--mem-limit=8M"});
  for (int round = 0; round < 3; ++round) {
    for (const std::size_t size : {64, 1024, 4096, 65536}) {
      const std::vector<Block> blocks = pool.fill(size);
      EXPECT_THAT(tally_last_error(), testing::HasSubstr("out of memory: no room for " + std::to_string(size)));
      EXPECT_EQ(pool.stats().footprint_bytes, blocks.size() * size);
      EXPECT_GT(blocks.size() * size, 7 * kMiB + 512 * kKiB);
      EXPECT_LE(tally_stats_read(pool.heap()).total.committed_bytes, 8 * kMiB - 256 * kKiB);
      pool.release(blocks);
    }
  }
}

TEST(PoolLimit, TheReserveOpensForIt) {
  const TestPool pool({"--mem-limit=8M"});
  const std::vector<Block> blocks = pool.fill(64);
  tally_open_reserve(pool.heap());
  const std::vector<Block> more = pool.fill(64);
  EXPECT_EQ(more.size() * 64, 256 * kKiB);
  pool.release(blocks);
  pool.release(more);
}

TEST(PoolLimit, ImpossibleSizesChangeNothing) {
  const TestPool pool({"--mem-limit=8M"});
  const Block block = pool.allocate(4);
  std::memcpy(block.start, "abc", 4);
  for (const std::size_t size : {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX / 2, (std::size_t{1} << 48) + 32, 8 * kMiB}) {
    EXPECT_EQ(tally_pool_alloc(pool.get(), size, 0), nullptr);
    EXPECT_EQ(tally_pool_alloc_aligned(pool.get(), size, 4096, 0), nullptr);
    EXPECT_EQ(tally_pool_realloc(pool.get(), block.start, block.size, size, 0), nullptr);
  }
  EXPECT_STREQ(static_cast<char*>(block.start), "abc");
  EXPECT_EQ(pool.stats().allocated_bytes, 4U);
  EXPECT_EQ(pool.stats().freed_objects, 0U);
  pool.release(block);
}

TEST(PoolLimit, CountsABlockOfFiveGibibytes) {
  const TestPool pool({"--mem-limit=8G"});
  pool.release(pool.allocate(5120 * kMiB));
  EXPECT_EQ(pool.stats().freed_bytes, 5120 * kMiB);
  EXPECT_EQ(pool.stats().peak_bytes, 5120 * kMiB);
  EXPECT_LT(pool.stats().committed_bytes, kMiB);
}

TEST(PoolLimit, TakesMemoryThatTheCollectedSpacesOnlyCache) {
  const TestPool pool({"--mem-limit=8M"});
  const tally_type blob = pool.label("blob");
  tally_mutator* self = tally_attach(pool.heap());
  for (int i = 0; i < 100'000; ++i) require(tally_alloc(self, blob, 256) != nullptr);
  tally_collect(self, TALLY_COLLECT_FULL);
  const std::uint64_t collections = tally_gc_stats_read(pool.heap()).collections;
  const std::uint64_t unused = 8 * kMiB - 256 * kKiB - tally_stats_read(pool.heap()).total.committed_bytes;

  const std::vector<Block> blocks = pool.fill(1024);
  EXPECT_GT(blocks.size() * 1024, unused);
  EXPECT_EQ(tally_gc_stats_read(pool.heap()).collections, collections);
  pool.release(blocks);
}

TEST(PoolLimit, AThreadWithNoRoomForALedgerStillAllocatesAndFrees) {
  CountingOs os(4096);
  tally_heap* heap = nullptr;
  require(create_heap(*make_options(), os, &heap) == TALLY_OK);
  os.refuse_after(0);
  EXPECT_EQ(tally_pool_open(heap, TALLY_SPACE_MANUAL), nullptr);
  os.refuse_after(1);
  tally_pool* pool = tally_pool_open(heap, TALLY_SPACE_MANUAL);
  ASSERT_NE(pool, nullptr);

  tally_pool_free(pool, tally_pool_alloc(pool, 40, 0), 40);
  const tally_space_stats stats = tally_space_stats_read(heap, TALLY_SPACE_MANUAL);
  EXPECT_EQ(stats.freed_bytes, 40U);
  EXPECT_EQ(stats.committed_bytes, 0U);
  tally_heap_destroy(heap);
  EXPECT_EQ(os.held_bytes(), 0U);
}

}  // namespace
}  // namespace tally::test
