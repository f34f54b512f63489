// Memory goes back to the OS: on request, when the VM is idle, and when a heap ends.

#include <gtest/gtest.h>

#include <atomic>
#include <cstring>

#include "guest/process.h"
#include "support/scratch_folder.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kSpikeBytes = 32 * kMiB;

// Half in small objects and half in humongous ones, with every page touched.
void spike(tally_mutator* self, Rooted<Node>& list, std::size_t bytes = kSpikeBytes) {
  for (const std::size_t size : {kKiB, 256 * kKiB}) {
    for (std::size_t made = 0; made < bytes / 2; made += size) {
      require(grow_list(self, list, 1, size) == 1);
      std::memset(list.get() + 1, 1, size - sizeof(Node));
    }
  }
}

void spike_and_drop(tally_mutator* self, std::size_t bytes = kSpikeBytes) {
  Rooted<Node> list(self);
  spike(self, list, bytes);
}

// Under a sanitizer the books stand in for the kernel.
std::uint64_t held_bytes(const TestHeap& heap) {
  return kIsSanitized ? heap.stats().total.committed_bytes : resident_bytes();
}

bool timer_has_ended() { return threads_named("tally-timer") == 0; }

// Leaves until the timer has collected.
void sit_idle(const TestHeap& heap) {
  const std::uint64_t before = heap.collections_for(TALLY_CAUSE_IDLE);
  tally_leave(heap.self());
  require(eventually([&] { return heap.collections_for(TALLY_CAUSE_IDLE) > before; }));
  tally_enter(heap.self());
}

TEST(Trim, BringsTheResidentSetBackDown) {
  constexpr std::size_t kBytes = kIsSanitized ? 64 * kMiB : 512 * kMiB;
  const TestHeap heap({"--mem-idle=off"});
  const std::uint64_t first = held_bytes(heap);
  spike_and_drop(heap.self(), kBytes);
  EXPECT_GT(held_bytes(heap), first + kBytes / 16 * 15);
  tally_trim(heap.self());
  EXPECT_LT(held_bytes(heap), first + 4 * kMiB);
}

TEST(Trim, EmptiesTheCachesOfTheOtherSpaces) {
  const TestHeap heap;
  tally_pool* pool = tally_pool_open(heap.get(), TALLY_SPACE_MANUAL);
  const std::uint64_t first = held_bytes(heap);
  std::vector<void*> blocks(64 * 1024);
  for (void*& block : blocks) block = std::memset(tally_pool_alloc(pool, 1000, 0), 1, 1000);
  for (void* block : blocks) tally_pool_free(pool, block, 1000);
  tally_code_free(tally_code_alloc(heap.get(), 100));
  tally_arena* arena = tally_arena_new(heap.get());
  tally_frames* frames = tally_frames_new(heap.get(), 0);
  const tally_mark bottom = tally_frames_mark(frames);
  for (int i = 0; i < 32 * 1024; ++i) {
    std::memset(tally_arena_alloc(arena, 1000), 1, 1000);
    std::memset(tally_frames_push(frames, 1000), 1, 1000);
  }
  tally_arena_reset(arena);
  tally_frames_rewind(frames, bottom);

  const auto cached = [&] {
    return std::vector{heap.space(TALLY_SPACE_MANUAL).committed_bytes, heap.space(TALLY_SPACE_CODE).committed_bytes,
                       heap.space(TALLY_SPACE_COMPILER).committed_bytes,
                       heap.space(TALLY_SPACE_FRAMES).committed_bytes};
  };
  for (const std::uint64_t bytes : cached()) EXPECT_GT(bytes, 4 * kKiB);
  tally_release_free_memory(heap.get());
  EXPECT_EQ(cached(), (std::vector<std::uint64_t>{0, 0, 4 * kKiB, 4 * kKiB}));  // Each stack's open segment.
  EXPECT_LT(held_bytes(heap), first + 8 * kMiB);
  EXPECT_EQ(heap.gc().collections, 0);
}

TEST(Trim, AlternateFreeBlocksKeepTheMappingsFew) {
  const TestHeap heap;
  const std::size_t first = mapping_count();
  constexpr std::size_t kBlocks = 4000;
  for (const std::size_t size : {20 * kKiB, 128 * kKiB}) {
    const Rooted<Array> blocks(heap.self(), new_array(heap.self(), kBlocks));
    for (std::size_t i = 0; i < kBlocks; ++i) {
      const void* block = tally_alloc(heap.self(), kBlob, size);
      tally_store(heap.self(), blocks.get(), &blocks->slots()[i], block);
    }
    for (std::size_t i = 0; i < kBlocks; i += 2) blocks->slots()[i] = nullptr;
    tally_trim(heap.self());
    EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).footprint_objects, kBlocks / 2 + 1);
    EXPECT_LT(heap.space(TALLY_SPACE_HUMONGOUS).committed_bytes, kBlocks * size / 4 * 3);
    EXPECT_LT(mapping_count(), first + 200);
  }
}

TEST(Idle, AHeapShrinksByDefaultOnceItsMutatorHasLeft) {
  const TestHeap heap;
  const std::uint64_t first = held_bytes(heap);
  Rooted<Node> kept(heap.self());
  grow_list(heap.self(), kept, 1000);
  spike_and_drop(heap.self());
  tally_leave(heap.self());
  EXPECT_TRUE(eventually([&] { return held_bytes(heap) < first + 4 * kMiB; }));
  EXPECT_TRUE(eventually(timer_has_ended));
  tally_enter(heap.self());
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_IDLE), 1);
  EXPECT_TRUE(counts_down_from(kept.get(), 1000));
}

TEST(Idle, DataThatDiesLaterGoesToo) {
  const TestHeap heap({"--mem-idle=2ms", "--gc-verify"});
  {
    Rooted<Node> list(heap.self());
    spike(heap.self(), list);
    sit_idle(heap);
    EXPECT_GE(heap.stats().heap.live_bytes, kSpikeBytes);
  }
  tally_detach(heap.self());
  EXPECT_TRUE(eventually([&] { return heap.stats().heap.committed_bytes == 0; }));
}

TEST(Idle, ARunningMutatorsHeapOnlyLosesItsFreePages) {
  const TestHeap heap({"--mem-idle=2ms", "--mem-limit=1G"});
  Rooted<Node> list(heap.self());
  spike(heap.self(), list, kSpikeBytes / 2);
  spike_and_drop(heap.self());
  heap.collect();
  EXPECT_TRUE(eventually([&] { return heap.stats().heap.committed_bytes < kSpikeBytes / 4 * 3; }));
  EXPECT_TRUE(eventually(timer_has_ended));
  EXPECT_EQ(heap.collections_for(TALLY_CAUSE_IDLE), 0);
}

TEST(Idle, CallbacksStayOffTheTimerThreadUntilAllowed) {
  static std::atomic<int> strays;
  static const std::thread::id own = std::this_thread::get_id();
  static constexpr auto kNote = [](auto...) { strays += std::this_thread::get_id() != own ? 1 : 0; };
  const std::vector<std::function<void(const TestHeap&)>> ways = {
      [](const TestHeap& heap) { tally_roots_add(heap.get(), kNote, nullptr); },
      [](const TestHeap& heap) { tally_stack_roots_set(heap.self(), kNote, nullptr); },
      [](const TestHeap& heap) { tally_listener_add(heap.get(), kNote, nullptr); },
      [](const TestHeap& heap) { tally_external_tie(heap.self(), new_node(heap.self()), 1, kNote, nullptr); },
  };
  for (const auto& add_callback : ways) {
    strays = 0;
    const TestHeap heap({"--mem-idle=1ms"});
    Rooted<Node> list(heap.self());
    spike(heap.self(), list);
    EXPECT_TRUE(eventually(timer_has_ended));  // Or the `tally_leave` might be the one to collect.
    add_callback(heap);
    list.set(nullptr);
    tally_leave(heap.self());
    std::this_thread::sleep_for(20ms);
    EXPECT_TRUE(eventually(timer_has_ended));
    EXPECT_EQ(strays, 0);
    tally_idle_allow_callbacks(heap.get());
    EXPECT_TRUE(eventually([&] { return strays != 0 && heap.stats().heap.committed_bytes == 0; }));
  }
}

TEST(Idle, AHeapWithCallbacksIsCollectedWhenTheVmNextLeaves) {
  const TestHeap heap({"--mem-idle=1ms"});
  std::thread::id caller;
  const auto note = [](tally_visitor*, void* id) { *static_cast<std::thread::id*>(id) = std::this_thread::get_id(); };
  tally_stack_roots_set(heap.self(), note, &caller);
  spike_and_drop(heap.self());
  caller = {};
  EXPECT_TRUE(eventually([&] {
    tally_leave(heap.self());
    tally_enter(heap.self());
    return heap.stats().heap.committed_bytes == 0;
  }));
  EXPECT_EQ(caller, std::this_thread::get_id());
}

TEST(Idle, ASmallHeapOrOneThatOptsOutIsLeftAlone) {
  const std::vector<std::pair<Flags, std::size_t>> cases = {{{"--mem-idle=1ms"}, 2 * kMiB},
                                                            {{"--mem-idle=off"}, kSpikeBytes},
                                                            {{"--mem-idle=1ms", "--gc-trigger=never"}, kSpikeBytes}};
  for (const auto& [flags, bytes] : cases) {
    const TestHeap heap(flags);
    spike_and_drop(heap.self(), bytes);
    tally_leave(heap.self());
    std::this_thread::sleep_for(50ms);
    EXPECT_TRUE(eventually(timer_has_ended));
    EXPECT_EQ(heap.collections_for(TALLY_CAUSE_IDLE), 0);
  }
}

TEST(Idle, CollectionsThatFreeNothingComeEverMoreRarely) {
  const TestHeap heap({"--mem-idle=1ms"});
  Rooted<Node> list(heap.self());
  spike(heap.self(), list, 16 * kMiB);
  for (int wake = 0; wake < 200; ++wake) {
    new_node(heap.self());
    tally_leave(heap.self());
    std::this_thread::sleep_for(1ms);
    tally_enter(heap.self());
  }
  sit_idle(heap);
  const std::uint64_t ticks = heap.stats().uptime_ns / 1'000'000;
  EXPECT_LE(heap.collections_for(TALLY_CAUSE_IDLE), 7 + ticks / 64);
}

TEST(Idle, RacesWithThreadsThatComeAndGo) {
  const TestHeap heap({"--mem-idle=1ms", "--gc-verify"});
  heap.run_threads(3, [&](tally_mutator* self, std::size_t index) {
    Rooted<Node> kept(self);
    std::size_t count = 0;
    for (std::size_t round = 0; round < 12; ++round) {
      count += grow_list(self, kept, 100);
      const Rooted<Node> enough_for_the_timer(self, tally_alloc(self, kBlob, 9 * kMiB));
      tally_leave(self);
      std::this_thread::sleep_for(1ms * ((round + index) % 4));
      EXPECT_TRUE(eventually([&] { return heap.collections_for(TALLY_CAUSE_IDLE) >= round / 3; }));
      tally_enter(self);
      ASSERT_TRUE(counts_down_from(kept.get(), count));
    }
  });
}

TEST(Idle, SchemeShrinksWhileItWaitsForInput) {
  const ScratchFolder folder;
  std::ofstream(folder.path("p.scm")) << R"((define kept (list "kept" 1.5))
    (define spike (make-list 1500000 0))
    (set! spike #f)
    (let ((datum (read)))
      (exit (equal? (list datum kept (read-line)) '((a "b" #(1)) ("kept" 1.5) " rest")))))";
  const std::string command =
      SCHEME_PROGRAM " --mem-idle=2ms --gc-log=" + folder.path("log") + " " + folder.path("p.scm");
  std::FILE* input = popen(command.c_str(), "w");
  std::fputs("(a \"b\" ", input);
  std::fflush(input);
  EXPECT_TRUE(eventually([&] {
    const std::vector<std::string> log = folder.lines("log");
    return !log.empty() && log.back().contains("idle");
  }));
  std::fputs("#(1)) rest\n", input);
  EXPECT_EQ(pclose(input), 0);
}

// Has memory in every space but the pools when it ends.
void use_all_of(const TestHeap& heap, std::size_t nodes) {
  Rooted<Node> list(heap.self());
  require(grow_list(heap.self(), list, nodes) == nodes);
  heap.collect();
  require(counts_down_from(list.get(), nodes) && tally_handle_new(heap.self(), list.get()) != nullptr &&
          tally_alloc(heap.self(), kBlob, 100 * kKiB) != nullptr &&
          tally_alloc_non_movable(heap.self(), kBlob, 64) != nullptr &&
          tally_arena_alloc(tally_arena_new(heap.get()), 100) != nullptr &&
          tally_code_alloc(heap.get(), 100) != nullptr);
  tally_pool* pool = tally_pool_open(heap.get(), TALLY_SPACE_INTERNAL);
  tally_pool_free(pool, tally_pool_alloc(pool, 100, 0), 100);
}

TEST(ManyHeaps, AThousandInTurnLeaveNothingBehind) {
  const auto live_once = [](int round) {
    const TestHeap heap({"--gc-threads=2"});
    use_all_of(heap, round % 100 == 0 ? 300'000 : 1000);  // The large ones have a helper, and the timer.
  };
  for (const int round : {0, 1, 100}) live_once(round);
  const std::uint64_t resident = resident_bytes();
  const std::size_t mappings = mapping_count();
  for (int round = 0; round < (kIsSanitized ? 100 : 1000); ++round) live_once(round);
  EXPECT_TRUE(eventually([] { return threads_named("tally-") == 0; }));
  if (kIsSanitized) return;  // Their own leak checks take over.
  EXPECT_LT(resident_bytes(), resident + kMiB);
  EXPECT_LE(mapping_count(), mappings + 8);
}

TEST(ManyHeaps, AThousandAtOnceAreSmallAndSurviveAFork) {
  constexpr std::size_t kHeaps = 1000;
  const std::uint64_t first = resident_bytes();
  std::vector<TestHeap> heaps;
  while (heaps.size() < kHeaps) {
    use_all_of(heaps.emplace_back(), 100);
    tally_leave(heaps.back().self());
  }
  EXPECT_EQ(threads_named("tally-"), 0);
  EXPECT_TRUE(kIsSanitized || resident_bytes() < first + kHeaps * 256 * kKiB) << resident_bytes() - first;
  EXPECT_TRUE(succeeds(start_child([&] {
    for (const TestHeap& heap : heaps) {
      tally_enter(heap.self());
      heap.collect();
      insist(heap.space().live_objects == 100, "each heap keeps its own");
      tally_leave(heap.self());
    }
  })));
  heaps.clear();
  tally_trim(TestHeap().self());
  EXPECT_TRUE(kIsSanitized || resident_bytes() < first + 8 * kMiB) << resident_bytes() - first;
}

}  // namespace
}  // namespace tally::test
