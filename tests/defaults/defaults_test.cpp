// What a VM gets when it asks for nothing special.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>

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
