#include <dlfcn.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <tally/pool.hpp>

#include "api/heap.h"
#include "pool/test_pool.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

// Asks mimalloc itself.
std::size_t usable_bytes(const void* block) {
  static const auto usable_size = reinterpret_cast<std::size_t (*)(const void*)>(
      dlsym(dlopen(MIMALLOC_SONAME, RTLD_NOW | RTLD_NOLOAD), "mi_usable_size"));
  return usable_size(block);
}

// Does random things to a pool, and keeps books of its own.
class Model {
 public:
  Model(const TestPool& pool, unsigned seed) : pool_(pool), random_(seed) {}
  ~Model() {
    for (Slot& slot : slots_) release(slot);
  }

  void step() {
    Slot& slot = slots_[random_() % slots_.size()];
    if (slot.start == nullptr) {
      allocate(slot);
    } else if (slot.alignment == 0 && random_() % 3 == 0) {
      reallocate(slot);
    } else {
      release(slot);
    }
  }

  void expect_same_counts() const {
    using Stats = tally_space_stats;
    const Stats actual = pool_.stats();
    for (const auto field : {&Stats::allocated_bytes, &Stats::allocated_objects, &Stats::freed_bytes,
                             &Stats::freed_objects, &Stats::moved_bytes, &Stats::moved_objects, &Stats::peak_bytes}) {
      EXPECT_EQ(actual.*field, books_.*field);
    }
  }

  [[nodiscard]] std::size_t all_usable_bytes() const {
    std::size_t sum = 0;
    for (const Slot& slot : slots_) sum += usable_bytes(slot.start);
    return sum;
  }

 private:
  struct Slot {
    char* start = nullptr;
    std::size_t size = 0, alignment = 0;
    char filling = 0;
  };

  std::size_t any_size() { return random_() % (std::size_t{1} << random_() % (random_() % 64 == 0 ? 21 : 12)); }

  void allocate(Slot& slot) {
    slot.size = any_size();
    slot.alignment = random_() % 16 == 0 ? std::size_t{1} << random_() % 14 : 0;
    place(slot, slot.alignment != 0 ? tally_pool_alloc_aligned(pool_.get(), slot.size, slot.alignment, 0)
                                    : tally_pool_alloc(pool_.get(), slot.size, 0));
  }

  void reallocate(Slot& slot) {
    const std::size_t size = random_() % 2 == 0 ? any_size() : slot.size + random_() % 16;
    void* start = tally_pool_realloc(pool_.get(), slot.start, slot.size, size, 0);
    const std::size_t kept = std::min(size, slot.size);
    expect_filled(static_cast<char*>(start), kept, slot.filling);
    count_free(slot);
    books_.moved_bytes += start != slot.start ? kept : 0;
    books_.moved_objects += start != slot.start ? 1 : 0;
    slot.size = size;
    place(slot, start);
  }

  void release(Slot& slot) {
    if (slot.start == nullptr) return;
    expect_filled(slot.start, slot.size, slot.filling);
    slot.alignment != 0 ? tally_pool_free_aligned(pool_.get(), slot.start, slot.size, slot.alignment)
                        : tally_pool_free(pool_.get(), slot.start, slot.size);
    count_free(slot);
    slot = {};
  }

  void place(Slot& slot, void* start) {
    require(start != nullptr);
    EXPECT_EQ(address_of(start) % std::max<std::size_t>(slot.alignment, TALLY_POOL_ALIGNMENT), 0U);
    slot.filling = static_cast<char>(random_());
    slot.start = static_cast<char*>(std::memset(start, slot.filling, slot.size));
    books_.allocated_bytes += slot.size;
    books_.allocated_objects++;
    books_.peak_bytes = std::max(books_.peak_bytes, books_.allocated_bytes - books_.freed_bytes);
  }

  void count_free(const Slot& slot) {
    books_.freed_bytes += slot.size;
    books_.freed_objects++;
  }

  static void expect_filled(const char* start, std::size_t size, char filling) {
    EXPECT_EQ(std::string_view(start, size).find_first_not_of(filling), std::string_view::npos);
  }

  const TestPool& pool_;
  std::mt19937 random_;
  std::vector<Slot> slots_{3000};
  tally_space_stats books_{};
};

TEST(Pool, AgreesWithAModel) {
  unsigned seed = 0;
  for (const Flags& flags : {Flags{}, Flags{"--mem-limit=16M"}, Flags{"--gc-verify"}}) {
    const TestPool pool(flags, ++seed % 2 == 0 ? TALLY_SPACE_MANUAL : TALLY_SPACE_INTERNAL);
    Model model(pool, seed);
    for (int round = 0; round < 20 && !HasFailure(); ++round) {
      for (int step = 0; step < 5000; ++step) model.step();
      model.expect_same_counts();
      EXPECT_GE(pool.stats().committed_bytes, model.all_usable_bytes());
      if (round % 5 != 4) continue;
      tally_pool_trim(pool.get());
      EXPECT_EQ(pool.stats().committed_bytes, model.all_usable_bytes());
    }
  }
}

TEST(Pool, CountsLongRunsOfOneSizeAndTheirPeak) {
  for (const std::size_t size : {0, 1, 16, 17, 1024, 1025, 16384, 16385}) {
    const TestPool pool;
    std::vector<Block> blocks(size <= 1025 ? 40'000 : 500);
    for (int lap = 0; lap < 2; ++lap) {
      for (Block& block : blocks) block = pool.allocate(size);
      pool.release(blocks);
    }
    EXPECT_EQ(pool.stats().allocated_objects, 2 * blocks.size());
    EXPECT_EQ(pool.stats().freed_bytes, 2 * blocks.size() * size);
    EXPECT_EQ(pool.stats().peak_bytes, blocks.size() * size);
    EXPECT_LE(pool.stats().committed_bytes, 640 * kKiB) << "what a thread may hold ahead";
  }
}

TEST(Pool, SeesAPeakOfOneByteThatNoSnapshotDid) {
  const TestPool pool;
  std::vector<Block> blocks(100);
  for (Block& block : blocks) block = pool.allocate(1);
  pool.release(blocks);
  pool.release(pool.allocate(101));
  pool.release(pool.allocate(5));
  EXPECT_EQ(pool.stats().peak_bytes, 101U);
}

TEST(Pool, EveryAlignmentHoldsForEverySize) {
  const TestPool pool;
  for (std::size_t alignment = 1; alignment <= TALLY_POOL_MAX_ALIGNMENT; alignment *= 2) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{24}, alignment, 3 * alignment, alignment + 1}) {
      std::array<void*, 3> blocks{};
      for (void*& block : blocks) {
        block = tally_pool_alloc_aligned(pool.get(), size, alignment, 0);
        ASSERT_NE(block, nullptr);
        EXPECT_EQ(address_of(block) % std::max<std::size_t>(alignment, 16), 0U) << size << " at " << alignment;
        EXPECT_GE(usable_bytes(block), size);
      }
      for (void* block : blocks) tally_pool_free_aligned(pool.get(), block, size, alignment);
    }
  }
  tally_pool_trim(pool.get());
  EXPECT_EQ(pool.stats().committed_bytes, 0U);
}

TEST(Pool, CountsByLabelOverAllThreads) {
  const TestPool pool;
  const tally_type early = pool.label("early");
  pool.release(pool.allocate(10, early));
  pool.release(pool.allocate(10, early));
  pool.release(pool.allocate(7));
  const tally_type late = pool.label("late");
  std::thread([&] { pool.release(pool.allocate(5000, late)); }).join();
  pool.release({tally_pool_realloc(pool.get(), pool.allocate(1).start, 1, 300, late), 300});

  std::vector<CountSource::LabelReading> rows;
  static_cast<BlockPool*>(pool.get())->read_labels(TALLY_SPACE_MANUAL, rows);
  std::map<std::string, Count> counts;
  for (const auto& row : rows) counts[row.name] = row.allocated;
  EXPECT_EQ(counts, (std::map<std::string, Count>{{"early", {20, 2}}, {"late", {5300, 2}}}));
}

TEST(Pool, RefusesBadArgumentsAndCountsNothing) {
  const TestPool pool;
  EXPECT_EQ(tally_pool_open(pool.heap(), TALLY_SPACE_MANUAL), pool.get());
  EXPECT_EQ(tally_pool_open(pool.heap(), TALLY_SPACE_OBJECT), nullptr);
  EXPECT_THAT(tally_last_error(), HasSubstr("TALLY_SPACE_MANUAL or"));
  for (const std::size_t alignment : {0U, 24U, 2 * TALLY_POOL_MAX_ALIGNMENT}) {
    EXPECT_EQ(tally_pool_alloc_aligned(pool.get(), 8, alignment, 0), nullptr);
    EXPECT_THAT(tally_last_error(), HasSubstr("alignment"));
  }
  pool.release(pool.allocate(8, pool.label("only")));
  for (const tally_type label : {2U, UINT32_MAX}) {
    EXPECT_EQ(tally_pool_alloc(pool.get(), 8, label), nullptr);
    EXPECT_THAT(tally_last_error(), HasSubstr("not a type of this heap"));
  }
  pool.release({nullptr, 8});
  EXPECT_EQ(pool.stats().allocated_objects, 1U);
  EXPECT_EQ(pool.stats().freed_objects, 1U);
}

TEST(Pool, ManyHeapsOnOneThreadKeepTheirOwnCounts) {
  for (int generation = 0; generation < 3; ++generation) {
    const std::vector<TestPool> pools(2 * TALLY_IMPL_POOL_SLOTS + 1);
    for (int lap = 0; lap < 10; ++lap) {
      for (std::size_t i = 0; i < pools.size(); ++i) pools[i].release(pools[i].allocate(i));
    }
    for (std::size_t i = 0; i < pools.size(); ++i) EXPECT_EQ(pools[i].stats().freed_bytes, 10 * i);
  }
}

TEST(Pool, ServesStandardContainers) {
  const TestPool books({"--mem-limit=4M"}, TALLY_SPACE_INTERNAL);
  api::Pool resource(books.heap(), TALLY_SPACE_INTERNAL);
  struct alignas(256) Wide {};
  {
    const std::pmr::vector<std::uint32_t> numbers(1000, &resource);
    const std::pmr::vector<Wide> wide(3, &resource);
    EXPECT_EQ(books.stats().footprint_bytes, 4000 + 3 * 256U);
    EXPECT_EQ(address_of(wide.data()) % 256, 0U);
    EXPECT_THROW(std::pmr::vector<char>(5 * kMiB, &resource), std::bad_alloc);
  }
  EXPECT_EQ(books.stats().footprint_objects, 0U);
  EXPECT_FALSE(resource.is_equal(api::Pool(books.heap(), TALLY_SPACE_MANUAL)));
  EXPECT_FALSE(api::Pool(books.heap(), TALLY_SPACE_CODE));
}

TEST(Pool, DestroyingTheHeapReportsWhatIsLeft) {
  testing::internal::CaptureStderr();
  {
    const TestPool tidy;
    tidy.release(tidy.allocate(8));
    const TestPool leaky({}, TALLY_SPACE_INTERNAL);
    for (const std::size_t size : {100, 23}) static_cast<void>(leaky.allocate(size));
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "tally: the heap was destroyed with 2 blocks (123 bytes) left in the internal space\n");
}

TEST(PoolDeathTest, VerifyingCatchesAWrongSize) {
  const TestPool pool({"--gc-verify"});
  pool.release(pool.allocate(64));
  const Block block = pool.allocate(64);
  for (const std::size_t size : {16, 65, 100'000}) {
    EXPECT_DEATH(pool.release({block.start, size}), "64 usable bytes, but its size was given as");
  }
  pool.release(block);
}

}  // namespace
}  // namespace tally::test
