// What a VM gets when it asks for nothing special.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "stats/output_file.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

// The list survives young collections and then dies, so that only a full one frees it.
TEST(OtherSpaces, GarbageLeavesThemAQuarterOfTheRoom) {
  constexpr std::size_t kLimit = 32 * kMiB, kLive = 12 * kMiB, kRequest = (kLimit - kLive) / 6;
  const TestHeap heap({"--mem-limit=32M", "--mem-idle=off"});
  tally_arena* arena = tally_arena_new(heap.get());
  require(tally_arena_alloc(arena, 8) != nullptr);
  Rooted<Node> kept(heap.self()), dying(heap.self());
  require(grow_list(heap.self(), kept, kLive / kKiB, kKiB) != 0);
  for (int round = 0; round < 400; ++round) {
    if (round % 4 == 0) dying.set(nullptr);
    require(grow_list(heap.self(), dying, 256, kKiB) == 256);
    const tally_mark start = tally_arena_mark(arena);
    ASSERT_NE(tally_arena_alloc(arena, kRequest), nullptr) << round << ": " << tally_last_error();
    tally_arena_rewind(arena, start);
  }
}

TEST(OtherSpaces, AThreadsReservesFollowALoweredLimit) {
  const OwnedHeap heap = make_heap();
  tally_pool* pool = tally_pool_open(heap.get(), TALLY_SPACE_MANUAL);
  const auto held_after_a_burst = [&] {
    std::vector<void*> blocks(10'000);
    for (void*& block : blocks) require((block = tally_pool_alloc(pool, 64, 0)) != nullptr);
    for (void* block : blocks) tally_pool_free(pool, block, 64);
    return tally_space_stats_read(heap.get(), TALLY_SPACE_MANUAL).committed_bytes;
  };
  EXPECT_GE(held_after_a_burst(), 256 * kKiB);
  require(tally_limit_set(heap.get(), 2 * kMiB) == TALLY_OK);
  EXPECT_LE(held_after_a_burst(), 2 * kMiB / 128);
}

TEST(Handles, GiveTheirMemoryBackAfterASpike) {
  const TestHeap heap;
  tally_handle* kept = tally_handle_new(heap.self(), new_node(heap.self(), 7));
  heap.collect();
  const std::uint64_t before = heap.space(TALLY_SPACE_METADATA).footprint_bytes;
  std::vector<tally_handle*> spike(100'000);
  for (tally_handle*& handle : spike) {
    handle = tally_handle_new(heap.self(), tally_handle_get(kept));
    if (&handle == &spike[spike.size() / 2]) heap.collect(TALLY_COLLECT_YOUNG);
  }
  for (tally_handle* handle : spike) tally_handle_free(heap.self(), handle);
  EXPECT_LE(heap.space(TALLY_SPACE_METADATA).footprint_bytes, before + 8 * kKiB);
  heap.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(heap.space().live_objects, 1);
  EXPECT_EQ(static_cast<Node*>(tally_handle_get(kept))->number, 7);
}

TEST(Output, WaitsForAStreamThatIsNonBlocking) {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0 && fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0);
  const int saved = dup(STDOUT_FILENO);
  dup2(ends[1], STDOUT_FILENO);
  close(ends[1]);
  std::size_t received = 0;
  std::thread reader([&] {
    std::array<char, 64> some{};
    for (ssize_t bytes = 0; (bytes = read(ends[0], some.data(), some.size())) > 0;) received += bytes;
  });
  OutputFile file(OutputFile::Mode::kAppend, "log");
  const bool failed = file.open("/dev/stdout") != TALLY_OK || file.write(std::string(kMiB, 'x'));
  dup2(saved, STDOUT_FILENO);
  reader.join();
  EXPECT_FALSE(failed);
  EXPECT_EQ(received, kMiB);
}

}  // namespace
}  // namespace tally::test
