#include <gtest/gtest.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <optional>
#include <random>

#include "mem/block_pool.h"
#include "pool/test_pool.h"
#include "support/latch.h"
#include "support/poller.h"

namespace tally::test {
namespace {

TEST(PoolThreads, BlocksPassBetweenThreadsWhileAReaderPolls) {
  const TestPool pool({"--mem-limit=16M"});
  std::mutex mutex;
  std::vector<Block> passed;
  std::atomic<std::uint64_t> bytes = 0;
  Poller poller(pool.heap());
  {
    std::vector<std::jthread> threads(4);
    for (unsigned seed = 0; seed < threads.size(); ++seed) {
      threads[seed] = std::jthread([&, seed] {
        std::mt19937 random(seed);
        for (int round = 0; round < 200; ++round) {
          std::vector<Block> mine(random() % (seed == 0 ? 2000 : 100));
          for (Block& block : mine) {
            block = pool.allocate(8 + random() % (round % 16 == 0 ? 2000 : 200));
            *static_cast<std::size_t*>(block.start) = block.size;
            bytes += block.size;
          }
          {
            const std::scoped_lock lock(mutex);
            passed.swap(mine);
          }
          for (const Block block : mine) EXPECT_EQ(*static_cast<std::size_t*>(block.start), block.size);
          pool.release(mine);
        }
      });
    }
  }
  pool.release(passed);
  tally_pool_trim(pool.get());
  EXPECT_EQ(poller.stop(), "");
  EXPECT_EQ(pool.stats().allocated_bytes, bytes);
  EXPECT_EQ(pool.stats().freed_bytes, bytes);
  EXPECT_EQ(pool.stats().committed_bytes, 0U);
}

TEST(PoolThreads, PollingDoesNotDisturbOneThreadsPeak) {
  const TestPool pool;
  Poller poller(pool.heap());
  for (int i = 0; i < 1'000'000; ++i) pool.release(pool.allocate(100));
  EXPECT_EQ(poller.stop(), "");
  EXPECT_EQ(pool.stats().peak_bytes, 100U);
}

TEST(PoolThreads, AThreadThatOnlyFreesGivesTheBudgetBack) {
  const TestPool pool({"--mem-limit=8M"});
  for (int round = 0; round < 5; ++round) {
    std::vector<Block> blocks;
    std::thread([&] { blocks = pool.fill(64); }).join();
    EXPECT_GT(blocks.size() * 64, 7 * kMiB + 512 * kKiB);
    pool.release(blocks);
  }
}

TEST(PoolThreads, ShortThreadsLeaveTheirCountsAndNothingElse) {
  const TestPool pool;
  const auto metadata = [&] { return tally_space_stats_read(pool.heap(), TALLY_SPACE_METADATA).footprint_bytes; };
  const auto run_thread = [&] { std::thread([&] { pool.release(pool.allocate(48)); }).join(); };
  run_thread();
  const std::uint64_t metadata_for_one = metadata();
  Poller poller(pool.heap());
  for (int i = 1; i < 1000; ++i) run_thread();
  EXPECT_EQ(poller.stop(), "");
  EXPECT_EQ(pool.stats().freed_bytes, 48'000U);
  EXPECT_EQ(pool.stats().peak_bytes, 48U);
  EXPECT_EQ(pool.stats().committed_bytes, 0U);
  EXPECT_EQ(metadata(), metadata_for_one);
}

TEST(PoolThreads, EachThreadSeesItsOwnCounts) {
  const TestPool pool;
  const auto& source = *static_cast<BlockPool*>(pool.get());
  Block block;
  std::thread([&] { block = pool.allocate(1000); }).join();
  pool.release(block);
  pool.release(pool.allocate(30));

  std::vector<CountSource::ThreadReading> rows;
  source.read_threads(TALLY_SPACE_MANUAL, rows);
  ASSERT_EQ(rows.size(), 1U);
  for (const auto& row : {rows[0], source.read_this_thread(TALLY_SPACE_MANUAL)}) {
    EXPECT_EQ(row.thread_id, static_cast<std::uint64_t>(gettid()));
    EXPECT_EQ(row.allocated, (Count{30, 1}));
    EXPECT_EQ(row.freed, (Count{1030, 2}));
  }
}

TEST(PoolThreads, ADestructorThatRunsAfterTallysMayStillUseIt) {
  TestPool pool;
  pthread_key_t later_key{};  // Destructors run in the order of their keys.
  pthread_key_create(&later_key, [](void* data) {
    const auto& same_pool = *static_cast<TestPool*>(data);
    same_pool.release(same_pool.allocate(64));
  });
  std::thread([&] {
    pool.release(pool.allocate(64));
    pthread_setspecific(later_key, &pool);
  }).join();
  EXPECT_EQ(pool.stats().freed_bytes, 128U);
  EXPECT_EQ(pool.stats().committed_bytes, 0U);
}

TEST(PoolThreads, AThreadMayExitWhileItsHeapIsDestroyed) {
  const TestPool survivor;
  for (int round = 0; round < 100; ++round) {
    std::optional<TestPool> pool(std::in_place);
    Latch done(1);
    const std::jthread thread([&] {
      pool->release(pool->allocate(64));
      done.count_down();
      survivor.release(survivor.allocate(1));
    });
    done.await();
    pool.reset();
  }
  EXPECT_EQ(survivor.stats().freed_bytes, 100U);
  EXPECT_EQ(survivor.stats().committed_bytes, 0U);
}

}  // namespace
}  // namespace tally::test
