// Heaps that follow each other in a process, with the same flags.

#include <gmock/gmock.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "guest/process.h"
#include "support/scratch_folder.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

void live_one_life(const std::string& flag, std::size_t nodes) {
  const TestHeap heap({flag, "--mem-trace-sample=0"});
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, nodes);
  tally_snapshot_finish(heap.self());
}

std::size_t files_in(const ScratchFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path("")), {});
}

class LaterHeap : public testing::TestWithParam<const char*> {};

TEST_P(LaterHeap, TakesThePathAndKeepsTheEarlierFiles) {
  const ScratchFolder folder;
  const std::string path = folder.path("vm.out");
  std::ofstream(path) << "An earlier run's.";
  std::ofstream(folder.path("vm.heap-2.out")) << "Someone else's.";
  constexpr auto kPrivate = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(path, kPrivate);

  std::vector<std::string> written;
  testing::internal::CaptureStderr();
  for (const std::size_t nodes : {300, 20, 1}) {
    live_one_life(GetParam() + path, nodes);
    written.push_back(read_file(path));
  }
  const std::string said = testing::internal::GetCapturedStderr();

  EXPECT_EQ(read_file(folder.path("vm.heap-1.out")), written[0]);
  EXPECT_EQ(read_file(folder.path("vm.heap-2.out")), "Someone else's.");
  EXPECT_EQ(read_file(folder.path("vm.heap-3.out")), written[1]);
  EXPECT_FALSE(written[2].empty() || written[2].starts_with(written[1]));
  EXPECT_EQ(files_in(folder), 4);
  for (const char* name : {"vm.out", "vm.heap-1.out"}) {
    EXPECT_EQ(std::filesystem::status(folder.path(name)).permissions(), kPrivate);
  }
  EXPECT_THAT(said, testing::MatchesRegex("tally: [^\n]*vm.heap-1.out\n"));
}

INSTANTIATE_TEST_SUITE_P(, LaterHeap, testing::Values("--mem-trace=", "--mem-dump=", "--mem-snapshot="),
                         [](const auto& flag) { return std::string(flag.param + 6, std::strlen(flag.param) - 7); });

TEST(LaterHeaps, ACallReplacesTheFileThatItNames) {
  const ScratchFolder folder;
  const std::string path = folder.path("vm.tally");
  live_one_life("--mem-trace=" + path, 3);
  const TestHeap heap;
  require(tally_trace_start(heap.get(), path.c_str(), nullptr) == TALLY_OK && tally_trace_stop(heap.get()) == TALLY_OK);
  EXPECT_EQ(Recording::of_file(path).lives.size(), 0);
  EXPECT_EQ(files_in(folder), 1);
}

TEST(LaterHeaps, RunIfTheEarlierFileCannotBeKept) {
  const ScratchFolder folder;
  const std::string path = folder.path(std::string(NAME_MAX, 'x'));  // A copy's name would be too long.
  live_one_life("--mem-trace=" + path, 3);
  testing::internal::CaptureStderr();
  live_one_life("--mem-trace=" + path, 5);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("cannot be copied: File name too long"));
  EXPECT_EQ(Recording::of_file(path).lives.size(), 5);
}

// Each flag warns here, as the first heap has the file.
TEST_P(LaterHeap, OutlivesAWarningThatNobodyReads) {
  const ScratchFolder folder;
  const std::string flag = GetParam() + folder.path("vm.out");
  EXPECT_TRUE(succeeds(start_child([&] {
    std::array<int, 2> ends{};
    insist(pipe(ends.data()) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[0]) == 0, "stderr is a dead pipe");
    std::signal(SIGPIPE, SIG_DFL);
    const OwnedHeap first = make_heap({flag});
    make_heap({flag});
  })));
}

}  // namespace
}  // namespace tally::test
