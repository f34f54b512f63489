#include <gmock/gmock.h>
#include <sys/wait.h>

#include <fstream>
#include <map>
#include <random>
#include <tally/code.hpp>

#include "spaces/heap_on.h"
#include "support/poller.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

// A function that returns `value`, as one little-endian word.
constexpr std::uint64_t returning(std::uint16_t value) {
#if defined(__x86_64__)
  return 0xb8 | std::uint64_t{value} << 8 | std::uint64_t{0xc3} << 40;  // mov eax, value; ret
#else
  return 0x52800000 | std::uint64_t{value} << 5 | std::uint64_t{0xd65f03c0} << 32;  // movz w0, value; ret
#endif
}

std::span<const std::byte> bytes_of(const std::uint64_t& word) { return std::as_bytes(std::span(&word, 1)); }

Code compile(tally_heap* heap, std::uint16_t value, std::size_t size = 8) {
  Code code(heap, size);
  require(code.write(0, bytes_of(returning(value))) && code.publish());
  return code;
}

int run(const Code& code) { return code.entry<int()>()(); }

std::string permissions_at(const void* address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::size_t dash = 0;
    if (std::stoull(line, &dash, 16) <= address_of(address) &&
        address_of(address) < std::stoull(line.substr(dash + 1), nullptr, 16)) {
      return line.substr(line.find(' ') + 1, 3);
    }
  }
  return "unmapped";
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

struct RefusingOs final : Os {
  CodePages try_map_code(std::size_t bytes) noexcept override { return maps ? Os::try_map_code(bytes) : CodePages{}; }
  bool try_flush_code(Address start, std::size_t bytes) noexcept override {
    flushed = {start, bytes};
    return flushes && Os::try_flush_code(start, bytes);
  }
  bool maps = true, flushes = true;
  std::pair<Address, std::size_t> flushed;
};

TEST(Code, IsNeverWritableAndExecutableAtOneAddressAndGoesWithTheHeap) {
  OwnedHeap heap = make_heap();
  tally_code* code = tally_code_alloc(heap.get(), 100);
  const void* buffer = tally_code_buffer(code);
  const void* address = tally_code_address(code);
  ASSERT_EQ(tally_code_publish(code), TALLY_OK);
  EXPECT_EQ(permissions_at(buffer), "rw-");
  EXPECT_EQ(permissions_at(address), "r-x");
  heap.reset();
  EXPECT_EQ(permissions_at(address), "unmapped");
}

TEST(Code, RunsAndAgreesWithAModel) {
  const OwnedHeap heap = make_heap();
  ModelBooks model;
  std::map<std::uint16_t, Code> live;
  std::mt19937 random(1);
  for (int step = 0; step < 4000; ++step) {
    const auto value = static_cast<std::uint16_t>(random() % 300);
    if (const auto found = live.find(value); found != live.end()) {
      ASSERT_EQ(run(found->second), value);
      model.free(found->second.size());
      live.erase(found);
    } else {
      const std::size_t size = 8 + random() % (random() % 50 == 0 ? 200'000 : 2000);
      live[value] = compile(heap.get(), value, size);
      model.allocate(size);
    }
    ASSERT_TRUE(step % 10 != 0 || model.match(heap.get(), TALLY_SPACE_CODE));
  }
  live.clear();
  EXPECT_LE(tally_space_stats_read(heap.get(), TALLY_SPACE_CODE).committed_bytes, 64 * kKiB);
}

TEST(Code, KeepsRunningWhileItAndItsNeighboursChange) {
  const OwnedHeap heap = make_heap();
  Poller poller(heap.get());
  Code code = compile(heap.get(), 0x0101);
  std::atomic<bool> done = false;
  std::thread runner([&] {
    while (!done) ASSERT_THAT(run(code), testing::AnyOf(0x0101, 0x0202));
  });
  for (std::uint16_t i = 0; i < 2000; ++i) {
    const std::uint16_t value = i % 2 == 0 ? 0x0202 : 0x0101;
    EXPECT_TRUE(code.patch(0, bytes_of(returning(value))));
    EXPECT_EQ(run(code), value);
    EXPECT_EQ(run(compile(heap.get(), i)), i);
  }
  done = true;
  runner.join();
  EXPECT_EQ(poller.stop(), "");
}

TEST(Code, AForkedChildHasItsOwnCopy) {
  const OwnedHeap heap = make_heap();
  Code parents = compile(heap.get(), 1);
  Code childs = compile(heap.get(), 2);
  std::array<int, 2> gate{};
  ASSERT_EQ(pipe(gate.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    char signal = 0;
    const bool apart = read(gate[0], &signal, 1) == 1 && run(parents) == 1 &&
                       childs.patch(0, bytes_of(returning(20))) && run(childs) == 20 &&
                       run(compile(heap.get(), 30)) == 30;
    _exit(apart ? 0 : 1);
  }
  EXPECT_TRUE(parents.patch(0, bytes_of(returning(10))));
  const Code later = compile(heap.get(), 3);
  ASSERT_EQ(write(gate[1], "", 1), 1);
  EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ((std::array{run(parents), run(childs), run(later)}), (std::array{10, 2, 3}));
}

TEST(Code, AChildThatIsRefusedACopyCannotReachItsParents) {
  RefusingOs os;
  const OwnedHeap heap = make_heap_on(os);
  Code code = compile(heap.get(), 1);
  os.maps = false;
  const pid_t child = fork();
  os.maps = true;
  if (child == 0) {
    const bool cut_off = permissions_at(code.address()) == "---" && !code.patch(0, bytes_of(returning(2)));
    code = {};
    _exit(cut_off && run(compile(heap.get(), 3)) == 3 ? 0 : 1);
  }
  EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(run(code), 1);
}

TEST(Code, ReportsMisuseAndTheOsRefusing) {
  RefusingOs os;
  const OwnedHeap heap = make_heap_on(os);
  os.maps = false;
  EXPECT_FALSE(Code(heap.get(), 16));
  EXPECT_THAT(last_error(), HasSubstr("the OS refused"));
  EXPECT_EQ(tally_space_stats_read(heap.get(), TALLY_SPACE_CODE).committed_bytes, 0U);
  os.maps = true;

  Code code(heap.get(), 24);
  const std::uint64_t word = returning(7);
  EXPECT_FALSE(code.write(17, bytes_of(word)) || code.write(SIZE_MAX - 3, bytes_of(word)));
  EXPECT_FALSE(code.patch(0, bytes_of(word)));
  EXPECT_THAT(last_error(), HasSubstr("not yet published"));
  os.flushes = false;
  EXPECT_FALSE(code.publish());
  os.flushes = true;
  ASSERT_TRUE(code.publish());
  EXPECT_EQ(os.flushed, std::pair(Address::of(code.address()), std::size_t{24}));
  EXPECT_TRUE(code.buffer().empty());
  EXPECT_FALSE(code.write(0, bytes_of(word)));
  ASSERT_TRUE(code.patch(12, bytes_of(word)));
  EXPECT_EQ(os.flushed, std::pair(Address::of(code.address()) + 12, std::size_t{8}));
  EXPECT_EQ(code.entry<int()>(12)(), 7);
}

TEST(Code, FailsCleanlyAtTheLimit) {
  const OwnedHeap heap = make_heap({"--mem-limit=2M"});
  for (const std::size_t size : kAbsurdSizes) EXPECT_FALSE(Code(heap.get(), size));
  EXPECT_FALSE(Code(heap.get(), 0));
  std::vector<Code> all;
  while (Code code{heap.get(), 4096}) all.push_back(std::move(code));
  EXPECT_THAT(last_error(), HasSubstr("no room for 4096 bytes in the `code` space"));
  EXPECT_GT(all.size(), 380U);
  EXPECT_EQ(tally_space_stats_read(heap.get(), TALLY_SPACE_CODE).allocated_objects, all.size());
  all.clear();
  EXPECT_EQ(run(compile(heap.get(), 5, kMiB)), 5);
}

}  // namespace
}  // namespace tally::test
