// From the threads to the file, and what can go wrong on the way.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "trace/recording.h"

namespace tally::test {
namespace {

// Gives the status that `waitpid` does.
int in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// Sizes that do not compress.
void make_noise(const TracedHeap& heap, int blocks) {
  std::mt19937 random(8);
  for (int block = 0; block < blocks; ++block) heap.blip(1000 + random() % 10'000);
}

TEST(TracePipeline, TheFileDescribesTheRun) {
  const TracedHeap heap;
  require(tally_trace_suppress(heap.get(), "leak:on_purpose") == TALLY_OK);
  heap.stop();
  heap.start({"--mem-trace-sample=0"});
  std::thread([&] {
    pthread_setname_np(pthread_self(), "worker");
    heap.blip(1);
  }).join();
  const Rooted<Array> large(heap.self(), new_array(heap.self(), kMiB));
  const Recording all = heap.stop();
  EXPECT_EQ(all.run.pid, getpid());
  EXPECT_EQ(all.run.arguments, testing::internal::GetArgvs());
  EXPECT_NE(all.tables.suppressions.find("leak:on_purpose\n"), std::string::npos);
  EXPECT_EQ(all.tables.thread_names.at(all.only(1).thread), "worker");
  EXPECT_EQ(all.footprints.front().spaces[TALLY_SPACE_HUMONGOUS].footprint_bytes, 0);
  EXPECT_EQ(all.footprints.back().spaces[TALLY_SPACE_HUMONGOUS].footprint_bytes, Array::size_for(kMiB));
  EXPECT_GT(all.footprints.back().rss_bytes, kMiB);
}

TEST(TracePipeline, MisuseIsRefusedWithItsCause) {
  const TracedHeap heap;
  const auto expect_error = [](tally_status status, tally_status right, const std::string& words) {
    EXPECT_EQ(status, right);
    EXPECT_NE(std::string(tally_last_error()).find(words), std::string::npos) << tally_last_error();
  };
  heap.blip(1);
  expect_error(tally_trace_start(heap.get(), "/dev/null", nullptr), TALLY_ERROR_INVALID, "running already");
  const OwnedHeap other = make_heap({"--mem-trace=" + heap.path()});
  EXPECT_FALSE(tally_trace_is_running(other.get()));
  expect_error(tally_trace_start(other.get(), heap.path().c_str(), nullptr), TALLY_ERROR_IO, "another heap");
  expect_error(tally_trace_start(other.get(), (heap.path() + "/x").c_str(), nullptr), TALLY_ERROR_IO,
               "Not a directory");
  expect_error(tally_trace_start(other.get(), "", nullptr), TALLY_ERROR_INVALID, "empty");
  expect_error(tally_trace_flush(other.get()), TALLY_ERROR_INVALID, "no trace");
  expect_error(tally_trace_stop(other.get()), TALLY_ERROR_INVALID, "no trace");
  EXPECT_THROW(make_heap({"--mem-trace=" + heap.path() + "/x"}), std::runtime_error);
  for (const char* flag : {"--mem-trace", "--mem-trace-sample=-1", "--mem-trace-spaces=metadata",
                           "--mem-trace-spaces=code,", "--mem-trace-depth=0", "--mem-trace-full=maybe"}) {
    EXPECT_THROW(make_options({flag}), std::runtime_error) << flag;
  }
  EXPECT_EQ(heap.stop().lives.size(), 1);
}

TEST(TracePipeline, AKilledProcessLeavesWhatItDidBeforeItsLastSecond) {
  const ScratchPath file;
  const int status = in_child([&] {
    const TestHeap heap({"--mem-trace=" + file.path(), "--mem-trace-sample=0"});
    make_garbage(heap.self(), 1000);
    while (Recording::of_file(file.path()).lives.size() < 1000) usleep(10'000);  // Nothing asks for a flush.
    std::raise(SIGKILL);
  });
  EXPECT_EQ(status, SIGKILL);
  const Recording all = Recording::of_file(file.path());
  EXPECT_EQ(std::pair(all.lives.size(), all.is_complete), std::pair(1000UL, false));
}

TEST(TracePipeline, ExitDrainsTheQueue) {
  const ScratchPath file;
  in_child([&] {
    static const auto* const heap = new TestHeap({"--mem-trace=" + file.path(), "--mem-trace-sample=0"});
    make_garbage(heap->self(), 50'000);
    std::exit(0);
  });
  const Recording all = Recording::of_file(file.path());
  EXPECT_EQ(std::pair(all.lives.size(), all.is_complete), std::pair(50'000UL, true));
}

TEST(TracePipeline, AWriteErrorStopsTheTraceWithOneMessage) {
  const ScratchPath errors;
  const int status = in_child([&] {
    const int file = open(errors.path().c_str(), O_WRONLY);
    require(file >= 0);
    dup2(file, STDERR_FILENO);
    const rlimit limit{20'000, RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &limit);
    const TracedHeap heap;
    make_noise(heap, 300'000);
    EXPECT_FALSE(tally_trace_is_running(heap.get()));
    EXPECT_EQ(heap.space(TALLY_SPACE_MANUAL).freed_objects, 300'000);
    EXPECT_EQ(tally_trace_flush(heap.get()), TALLY_ERROR_IO);
    EXPECT_FALSE(Recording::of_file(heap.path()).is_complete);
    heap.start({"--mem-trace-sample=0"});
    heap.blip(1);
    EXPECT_EQ(heap.stop().lives.size(), 1);
  });
  EXPECT_EQ(status, 0);
  const std::string said = read_file(errors.path());
  EXPECT_TRUE(said.starts_with("tally: --mem-trace: cannot write the trace ") &&
              said.ends_with("File too large; tracing has stopped\n"));
  EXPECT_EQ(std::ranges::count(said, '\n'), 1) << said;
}

TEST(TracePipeline, AFullDiskIsReported) {
  const TracedHeap heap({"--mem-trace=/dev/full"});
  make_noise(heap, 100'000);
  EXPECT_EQ(tally_trace_stop(heap.get()), TALLY_ERROR_IO);
  EXPECT_STREQ(tally_last_error(), "--mem-trace: cannot write the trace /dev/full: No space left on device");
}

TEST(TracePipeline, AForkedChildLeavesItsParentsFileAlone) {
  const TracedHeap heap;
  std::atomic<bool> is_over = false;
  std::thread busy([&] {
    for (int turn = 0; turn < 200'000 && !is_over; ++turn) heap.blip(3);
  });
  for (int child = 0; child < 5; ++child) {
    heap.blip(1);
    EXPECT_EQ(0, in_child([&] {
                EXPECT_FALSE(tally_trace_is_running(heap.get()));
                for (int turn = 0; turn < 50'000; ++turn) heap.blip(2);
                heap.collect();
                EXPECT_EQ(tally_trace_start(heap.get(), heap.path().c_str(), nullptr), TALLY_ERROR_IO);
#ifndef __SANITIZE_THREAD__  // It allows no new thread after such a fork.
                const ScratchPath own;
                require(tally_trace_start(heap.get(), own.path().c_str(), nullptr) == TALLY_OK);
                heap.blip(4);
                require(tally_trace_stop(heap.get()) == TALLY_OK);
                EXPECT_EQ(Recording::of_file(own.path()).only(4).thread, gettid());
#endif
                tally_heap_destroy(heap.get());
              }));
  }
  is_over = true;
  busy.join();
  const Recording all = heap.stop();
  EXPECT_EQ(all.counts[TALLY_SPACE_MANUAL], counts_of(heap.space(TALLY_SPACE_MANUAL)));
  EXPECT_TRUE(all.is_complete);
}

// A trace into a pipe that nobody reads until `drain`.
class StalledTrace : public ScratchPath {
 public:
  StalledTrace() {
    unlink(path().c_str());
    mkfifo(path().c_str(), 0600);
    pipe_ = open(path().c_str(), O_RDONLY | O_NONBLOCK);
    fcntl(pipe_, F_SETFL, 0);
    fcntl(pipe_, F_SETPIPE_SZ, 4096);
  }
  ~StalledTrace() { close(pipe_); }

  void drain() {
    reader_ = std::thread([this] {
      char some[4096];
      for (ssize_t count = 0; (count = read(pipe_, some, sizeof some)) > 0;) bytes_.append(some, count);
    });
  }
  Recording stop(const TracedHeap& heap) {
    require(tally_trace_stop(heap.get()) == TALLY_OK);
    reader_.join();
    return Recording::of_bytes(bytes_);
  }

 private:
  int pipe_;
  std::thread reader_;
  std::string bytes_;
};

TEST(TracePipeline, AFullQueueWaitsAndLosesNothing) {
  StalledTrace pipe;
  const TracedHeap heap({"--mem-trace=" + pipe.path()});
  std::thread busy([&] { make_noise(heap, 150'000); });
  const auto so_far = [&] { return heap.space(TALLY_SPACE_MANUAL).allocated_objects; };
  for (std::uint64_t before = 0; before < 20'000 || before != so_far(); usleep(50'000)) before = so_far();
  EXPECT_LT(so_far(), 150'000);
  pipe.drain();
  busy.join();
  const Recording all = pipe.stop(heap);
  EXPECT_EQ(all.counts[TALLY_SPACE_MANUAL], counts_of(heap.space(TALLY_SPACE_MANUAL)));
  EXPECT_EQ(all.loss.events() + all.loss.shortened_stacks, 0);
}

TEST(TracePipeline, DroppingCountsItsLossesAndMakesNoLeak) {
  constexpr int kNoise = 300'000;
  StalledTrace pipe;
  const TracedHeap heap({"--mem-trace=" + pipe.path(), "--mem-trace-full=drop"});
  void* early = heap.allocate(1);
  make_noise(heap, kNoise);
  heap.release(early, 1);
  pipe.drain();
  require(tally_trace_flush(heap.get()) == TALLY_OK);
  void* late = heap.allocate(200);

  const Recording all = pipe.stop(heap);
  EXPECT_EQ(all.lives.size() + all.loss.allocations, kNoise + 2);
  EXPECT_TRUE(all.loss.allocations != 0 && all.loss.frees != 0 && all.loss.shortened_stacks != 0);
  EXPECT_EQ(all.frames_of(all.lives[all.lives.size() - 2]).size(), 8) << "stacks are shortened first";
  EXPECT_FALSE(all.only(1).is_freed);
  for (const Life& life : all.lives) ASSERT_EQ(life.is_leak, life.size == 200) << life.id;
  heap.release(late, 200);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They replace `malloc`.
TEST(TracePipeline, MemoryDoesNotGrowWithTheRun) {
  for (const char* mode : {"--mem-trace-full=wait", "--mem-trace-totals=10ms"}) {
    const TracedHeap heap({"--mem-trace=/dev/null", mode, "--gc-trigger=every:5000"});
    const auto in_use_after = [&](int rounds) {
      for (int round = 0; round < rounds; ++round) {
        heap.run_threads(1, [&](tally_mutator* self, std::size_t) {
          make_noise(heap, 500);
          make_garbage(self, 5000);
        });
      }
      require(tally_trace_flush(heap.get()) == TALLY_OK);
      return mallinfo2().uordblks + mallinfo2().hblkhd;
    };
    const std::size_t early = in_use_after(20);
    EXPECT_LT(in_use_after(200), early + kMiB) << mode;
  }
}
#endif

}  // namespace
}  // namespace tally::test
