// The heap at its limit, fragmented, and holding awkward graphs.
#include <gmock/gmock.h>
#include <pthread.h>

#include <csetjmp>
#include <new>
#include <random>

#include "support/test_heap.h"

namespace tally::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class EachNursery : public testing::TestWithParam<const char*> {
 protected:
  static TestHeap heap_with(Flags flags) {
    flags.push_back(std::string("--gc-nursery=") + GetParam());
    return TestHeap(flags);
  }
};

INSTANTIATE_TEST_SUITE_P(, EachNursery, testing::Values("in-place", "copying", "auto"));

TEST(OutOfMemory, TheHeapRecoversAHundredTimes) {
  const TestHeap heap({"--mem-limit=16M"});
  for (std::size_t round = 0; round < 100; ++round) {
    const std::size_t size = 256 << round % 4;
    Rooted<Node> list(heap.self());
    const std::size_t count = grow_list(heap.self(), list, SIZE_MAX, size);
    ASSERT_GT(count * size, 13 * kMiB) << "round " << round;
    ASSERT_TRUE(counts_down_from(list.get(), count));
    ASSERT_EQ(heap.space().footprint_objects, count);
    ASSERT_LE(heap.stats().total.committed_bytes, 16 * kMiB);
  }
}

TEST_P(EachNursery, AllocationFailsOnlyAfterACompactingCollection) {
  const TestHeap heap = heap_with({"--mem-limit=4M"});
  const EventLog log(heap.get());
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, SIZE_MAX);
  EXPECT_THAT(tally_last_error(), AllOf(HasSubstr("out of memory"), HasSubstr("node"), HasSubstr("4194304")));
  EXPECT_EQ(log.ends().back().kind, TALLY_COLLECT_COMPACT);
  EXPECT_EQ(log.ends().back().cause, TALLY_CAUSE_LAST_RESORT);
  EXPECT_LT(log.ends().size(), 40);
}

TEST(OutOfMemory, EachSpaceCanTakeWhatAnotherGaveUp) {
  const TestHeap heap({"--mem-limit=8M"});
  for (int round = 0; round < 3; ++round) {
    for (const auto& [allocate, size] :
         {std::pair{&tally_alloc, 64}, {&tally_alloc_non_movable, 64}, {&tally_alloc, 130'000}}) {
      Rooted<Node> list(heap.self());
      while (auto* node = static_cast<Node*>(allocate(heap.self(), kNode, size))) {
        node->next = list.get();
        list.set(node);
      }
      EXPECT_GT(heap.stats().heap.footprint_bytes, 6 * kMiB) << size;
    }
  }
}

[[noreturn]] void fill_then_jump(tally_mutator* self, std::jmp_buf& landing) {
  alignas(Rooted<Node>) std::byte frame[sizeof(Rooted<Node>)];  // Never destroyed, so its root stays pushed.
  grow_list(self, *new (frame) Rooted<Node>(self), SIZE_MAX, 512);
  std::longjmp(landing, 1);
}

void survive_a_jump(tally_mutator* self) {
  std::jmp_buf landing;
  const tally_root_position roots = tally_root_mark(self);
  if (setjmp(landing) == 0) fill_then_jump(self, landing);
  tally_root_rewind(self, roots);
}

void fill_then_throw(tally_mutator* self) {
  Rooted<Node> list(self);
  grow_list(self, list, SIZE_MAX, 512);
  throw std::bad_alloc();
}

TEST(OutOfMemory, TheVmMayThrowOrJumpOutOfIt) {
  const TestHeap heap({"--mem-limit=4M"});
  Rooted<Node> kept(heap.self());
  grow_list(heap.self(), kept, 100);
  for (int round = 0; round < 20; ++round) {
    EXPECT_THROW(fill_then_throw(heap.self()), std::bad_alloc);
    survive_a_jump(heap.self());
    ASSERT_GT(heap.space().footprint_bytes, 3 * kMiB);
  }
  heap.collect();
  EXPECT_EQ(heap.space().live_objects, 100);
  EXPECT_TRUE(counts_down_from(kept.get(), 100));
}

TEST(OutOfMemory, TheReserveOpensOnRequestAndClosesOnceThereIsRoom) {
  const TestHeap heap({"--mem-limit=4M"});
  for (int round = 0; round < 3; ++round) {
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, SIZE_MAX);
    ASSERT_EQ(tally_alloc(heap.self(), kNode, sizeof(Node)), nullptr);
    tally_open_reserve(heap.get());
    EXPECT_GE(grow_list(heap.self(), list, SIZE_MAX) * sizeof(Node), 100 * kKiB) << "round " << round;
    EXPECT_LE(heap.stats().total.committed_bytes, 4 * kMiB);
    list.set(nullptr);
    heap.collect();
  }
}

TEST(LargeRequest, SucceedsOrFailsWithinAFewCollections) {
  for (const auto& [limit, fits] : {std::pair{"1G", true}, {"72M", true}, {"66M", false}, {"32M", false}}) {
    const TestHeap heap({std::string("--mem-limit=") + limit});
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, 100'000);
    make_garbage(heap.self(), 300'000);
    const std::uint64_t before = heap.gc().collections;
    EXPECT_EQ(tally_alloc(heap.self(), kBlob, 64 * kMiB) != nullptr, fits) << limit;
    EXPECT_LE(heap.gc().collections - before, 3) << limit;
  }
}

// Leaves 1 MiB of nodes scattered over 32.
void keep_one_node_in_32(const TestHeap& heap, Rooted<Node>& list) {
  ASSERT_EQ(grow_list(heap.self(), list, kMiB), kMiB);
  heap.collect();
  for (Node* kept = list.get(); kept != nullptr; kept = kept->next) {
    Node* next = kept;
    for (int i = 0; i < 32; ++i) next = next->next;
    tally_store(heap.self(), kept, &kept->next, next);
  }
}

TEST_P(EachNursery, ScatteredSurvivorsMakeWayForLargerObjects) {
  const TestHeap heap = heap_with({"--mem-limit=40M"});
  Rooted<Node> small(heap.self());
  keep_one_node_in_32(heap, small);
  Rooted<Node> large(heap.self());
  EXPECT_EQ(grow_list(heap.self(), large, 32 * kKiB, kKiB), 32 * kKiB);
  large.set(nullptr);
  heap.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(heap.space().live_bytes, kMiB);
  EXPECT_LE(heap.space().committed_bytes, 2 * kMiB);
  std::uint64_t number = kMiB;
  for (const Node* node = small.get(); node != nullptr; node = node->next, number -= 32)
    ASSERT_EQ(node->number, number);
}

TEST_P(EachNursery, HolesThatNothingFitsInDoNotMakeATightHeapThrash) {
  constexpr std::size_t kSlots = 1500;  // Some 12 MiB, which leaves 3.
  const TestHeap heap = heap_with({"--mem-limit=16M"});
  const Rooted<Array> table(heap.self(), new_array(heap.self(), kSlots));
  std::mt19937 random(1);
  for (int i = 0; i < 30'000; ++i) {
    const void* blob = tally_alloc(heap.self(), kBlob, 1000 + random() % 15'000);
    ASSERT_NE(blob, nullptr);
    tally_store(heap.self(), table.get(), &table->slots()[random() % kSlots], blob);
  }
  EXPECT_GT(heap.space().allocated_bytes / heap.gc().full_collections, kMiB);
}

TEST(Fragmentation, TheHeapShrinksUnaskedAndFarFromItsLimit) {
  const TestHeap heap;
  Rooted<Node> small(heap.self());
  keep_one_node_in_32(heap, small);
  for (int round = 0; round < 200; ++round) {
    Rooted<Node> large(heap.self());
    grow_list(heap.self(), large, 2000, kKiB);
  }
  EXPECT_LE(heap.space().committed_bytes, 20 * kMiB);
}

TEST_P(EachNursery, TheHeapGrowsWithTheLiveSizeNotTheGarbage) {
  const TestHeap heap = heap_with({});
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 1000);
  make_garbage(heap.self(), 3'000'000);
  EXPECT_LE(heap.stats().total.committed_bytes, 8 * kMiB);
  EXPECT_TRUE(counts_down_from(list.get(), 1000));
}

// Builds ten million objects or slots in a heap with little room to spare, and collects them on a 64 KiB stack.
class DeepGraph : public testing::Test {
 protected:
  static constexpr std::size_t kCount = 10'000'000;
  static constexpr std::size_t kLinkSize = offsetof(Node, number);

  // Each link of the spine has a leaf on one side or the other, so that any order of marking leaves many waiting.
  void build_spine(std::size_t length, bool with_teeth) {
    for (std::size_t i = 0; i < length; ++i) {
      const Rooted<Node> tooth(self_, with_teeth ? tally_alloc(self_, kNode, kLinkSize) : nullptr);
      auto* link = static_cast<Node*>(tally_alloc(self_, kNode, kLinkSize));
      ASSERT_NE(link, nullptr);
      link->next = i % 2 == 0 ? tooth.get() : static_cast<Node*>(graph_.get());
      link->other = i % 2 == 0 ? static_cast<Node*>(graph_.get()) : tooth.get();
      graph_.set(link);
    }
  }

  // First with not a byte of the limit left, and then with room for a helper.
  void expect_marked_in_flat_memory(std::uint64_t objects) {
    heap_.run_threads(1, [](tally_mutator*, std::size_t) {});  // Leaves a record for the next thread that attaches.
    const std::uint64_t metadata_before = heap_.space(TALLY_SPACE_METADATA).peak_bytes;
    tally_release_free_memory(heap_.get());
    tally_open_reserve(heap_.get());
    const std::uint64_t rest = heap_.stats().limit_bytes - heap_.stats().total.committed_bytes;
    ASSERT_EQ(tally_external_declare(self_, rest), TALLY_OK);
    expect_marked_on_a_small_stack(objects);
    tally_external_retract(heap_.get(), rest);
    expect_marked_on_a_small_stack(objects);
    EXPECT_LE(heap_.space(TALLY_SPACE_METADATA).peak_bytes, metadata_before + kMiB);
  }

  void expect_marked_on_a_small_stack(std::uint64_t objects) {
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, std::max<std::size_t>(64 * kKiB, PTHREAD_STACK_MIN));
    const auto collect = [](void* heap) -> void* {
      tally_collect(tally_attach(static_cast<tally_heap*>(heap)), TALLY_COLLECT_FULL);
      return nullptr;
    };
    tally_leave(self_);
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &small_stack, collect, heap_.get()), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&small_stack);
    tally_enter(self_);
    EXPECT_EQ(heap_.stats().heap.live_objects, objects);
  }

  TestHeap heap_{{"--mem-limit=256M", "--gc-trigger=never", "--gc-threads=2"}};
  tally_mutator* self_ = heap_.self();
  Rooted<void> graph_{self_};
};

TEST_F(DeepGraph, AListIsMarked) {
  build_spine(kCount, /*with_teeth=*/false);
  expect_marked_in_flat_memory(kCount);
}

TEST_F(DeepGraph, ACombIsMarked) {
  build_spine(kCount / 2, /*with_teeth=*/true);
  expect_marked_in_flat_memory(kCount);
}

TEST_F(DeepGraph, AWideArrayIsMarked) {
  Array* array = new_array(self_, kCount);  // Humongous, so it stays where it is.
  graph_.set(array);
  for (std::size_t i = 0; i < kCount; ++i) {
    tally_store(self_, array, &array->slots()[i], tally_alloc(self_, kNode, offsetof(Node, other)));
  }
  expect_marked_in_flat_memory(kCount + 1);
}

}  // namespace
}  // namespace tally::test
