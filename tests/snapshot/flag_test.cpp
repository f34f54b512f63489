// --mem-snapshot, and snapshots when memory has run out.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tally/snapshot.hpp>

#include "retained/retention.h"
#include "support.h"
#include "support/scratch_folder.h"

namespace tally::test {
namespace {

class SnapshotFlag : public testing::Test {
 protected:
  // "cause:objects".
  [[nodiscard]] std::string summary() const {
    const tool::Retention file(tool::read_snapshot(tool::InputFile(path_)));
    return file.graph.origin->cause + ':' + std::to_string(file.objects);
  }

  ScratchFolder folder_;
  const std::string path_ = folder_.path("heap.heapsnapshot");
  const std::string flag_ = "--mem-snapshot=" + path_;
};

// The sink sees the process as it is in the middle of the writing.
TEST(SnapshotAtOutOfMemory, StreamsFromTheHandlerInAFewPages) {
  struct Seen {
    std::uint64_t committed = 0, allocated = 0;  // The most, above what they were.
    std::size_t lines = 0;
    bool is_written = false;
  } seen;
  const tally_oom_fn handler = [](const tally_oom_info* info, void* data) {
    const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    Seen& self = *static_cast<Seen*>(data);
    const std::size_t before = allocated();
    self.is_written = stream_snapshot(MutatorRef(info->self), [&](std::string_view piece) {
      self.lines += std::count(piece.begin(), piece.end(), '\n');
      self.allocated = std::max(self.allocated, std::max(allocated(), before) - before);
      return true;
    });
    self.committed =
        std::max(tally_stats_read(info->heap).total.committed_bytes, info->committed_bytes) - info->committed_bytes;
    return false;
  };
  const TestHeap heap({"--mem-limit=16M"});
  tally_oom_handler_set(heap.get(), handler, &seen);
  Rooted<Node> list(heap.self());
  const std::size_t length = grow_list(heap.self(), list, SIZE_MAX);

  ASSERT_TRUE(seen.is_written);
  EXPECT_GT(length * sizeof(Node), 14 * kMiB);
  EXPECT_NEAR(static_cast<double>(seen.lines), 2.0 * length, 100);  // A node and an edge for each.
  EXPECT_LT(seen.committed, kKiB);
  EXPECT_LT(seen.allocated, 128 * kKiB);
  EXPECT_TRUE(counts_down_from(list.get(), length));
}

TEST_F(SnapshotFlag, IsWrittenAtTheFirstOutOfMemoryBeforeTheHandlerRuns) {
  std::size_t length = 0;
  std::uint32_t first_id = 0;
  {
    const TestHeap heap({flag_, "--mem-limit=2M"});
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, 1);
    first_id = snapshot_of(heap.self()).ids.back();
    EXPECT_EQ(tally_alloc(heap.self(), 99, sizeof(Node)), nullptr);  // Not for want of memory.
    const tally_oom_fn drop_all = [](const tally_oom_info*, void* root) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, "no room for a `node`", tally_last_error());
      static_cast<Rooted<Node>*>(root)->set(nullptr);
      return false;
    };
    tally_oom_handler_set(heap.get(), drop_all, &list);
    length = 1 + grow_list(heap.self(), list, SIZE_MAX);
    grow_list(heap.self(), list, SIZE_MAX, 2 * sizeof(Node));
    finish_snapshot(MutatorRef(heap.self()));
  }
  EXPECT_EQ(summary(), "out-of-memory:" + std::to_string(length));
  const HeapGraph graph = tool::read_snapshot(tool::InputFile(path_));
  const auto oldest = std::find(graph.ids.begin(), graph.ids.end(), first_id) - graph.ids.begin();
  ASSERT_LT(oldest, graph.node_count());
  EXPECT_EQ(graph.first_edges[oldest], graph.first_edges[oldest + 1]);
}

TEST_F(SnapshotFlag, IsWholeByTheTimeAnyThreadIsRefused) {
  const TestHeap heap({flag_, "--mem-limit=2M"});
  heap.run_threads(3, [&](tally_mutator* self, std::size_t) {
    Rooted<Node> list(self);
    grow_list(self, list, SIZE_MAX, 512);
    EXPECT_TRUE(summary().starts_with("out-of-memory"));
  });
}

TEST_F(SnapshotFlag, IsWrittenWhenTheVmSaysThatItHasEnded) {
  {
    const TestHeap heap({flag_});
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, 10);
    make_garbage(heap.self(), 5);
    finish_snapshot(MutatorRef(heap.self()));
  }
  EXPECT_EQ(summary(), "end:10");
}

TEST_F(SnapshotFlag, DestroyWritesItWithoutCallingAVmThatMayBeGone) {
  static bool is_gone = false;
  testing::internal::CaptureStderr();
  {
    const TestHeap heap({flag_, "--gc-verify"});
    const tally_roots_fn callback = [](tally_visitor*, void*) { EXPECT_FALSE(is_gone); };
    const tally_stack_info fiber{.roots = callback};
    require(tally_roots_add(heap.get(), callback, nullptr) == TALLY_OK);
    require(tally_weak_roots_add(heap.get(), callback, nullptr) == TALLY_OK);
    require(tally_stack_new(heap.self(), &fiber) != nullptr);
    tally_stack_roots_set(heap.self(), callback, nullptr);
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, 3);
    tally_handle_new(heap.self(), list.get());
    grow_list(heap.self(), list, 10);
    is_gone = true;
  }
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "did not call tally_snapshot_finish",
                      testing::internal::GetCapturedStderr());
  EXPECT_EQ(summary(), "end:3");
}

TEST_F(SnapshotFlag, AChildAndASecondHeapLeaveTheFileAlone) {
  const TestHeap heap({flag_});
  const Rooted<Node> one(heap.self(), new_node(heap.self()));
  testing::internal::CaptureStderr();
  std::ignore = TestHeap({flag_});
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "another heap is writing", testing::internal::GetCapturedStderr());
  const pid_t child = fork();
  if (child == 0) {
    finish_snapshot(MutatorRef(heap.self()));
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  finish_snapshot(MutatorRef(heap.self()));
  EXPECT_EQ(summary(), "end:1");
}

TEST_F(SnapshotFlag, SaysSoIfTheVmJustExits) {
  const auto run = [&] {
    const TestHeap heap({flag_});
    new_node(heap.self());
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "was not written: the VM called exit");
}

}  // namespace
}  // namespace tally::test
