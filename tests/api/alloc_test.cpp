// The promises of alloc.h and store.h.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/test_heap.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

unsigned char* payload(void* object) { return static_cast<unsigned char*>(object) + sizeof(tally_header); }

bool is_filled(void* object, std::size_t first, std::size_t end, unsigned char byte) {
  return std::all_of(payload(object) + first, payload(object) + end, [byte](unsigned char at) { return at == byte; });
}

TEST(Alloc, SizesAreRoundedToEightAndChooseTheSpace) {
  struct Case {
    std::size_t asked, booked;
    tally_space space;
  };
  const TestHeap heap;
  for (const auto& [asked, booked, space] :
       {Case{8, 8, TALLY_SPACE_OBJECT}, Case{9, 16, TALLY_SPACE_OBJECT}, Case{16384, 16384, TALLY_SPACE_OBJECT},
        Case{16385, 16392, TALLY_SPACE_HUMONGOUS}, Case{5 * kMiB + 1, 5 * kMiB + 8, TALLY_SPACE_HUMONGOUS}}) {
    const tally_space_stats before = heap.space(space);
    const void* object = tally_alloc(heap.self(), kBlob, asked);
    EXPECT_EQ(address_of(object) % 8, 0);
    EXPECT_EQ(tally_size_of(object), booked);
    EXPECT_EQ(tally_type_of(object), kBlob);
    EXPECT_EQ(heap.space(space).allocated_bytes, before.allocated_bytes + booked);
    EXPECT_EQ(heap.space(space).allocated_objects, before.allocated_objects + 1);
  }
}

TEST(Alloc, ReusedMemoryIsZeroedInEverySpace) {
  const TestHeap heap({"--mem-limit=4M"});
  for (int round = 0; round < 300; ++round) {
    for (const std::size_t size : {24, 1000, 16384, 70'000}) {
      for (const auto allocate : {tally_alloc, tally_alloc_non_movable}) {
        auto* object = static_cast<tally_header*>(allocate(heap.self(), kBlob, size));
        ASSERT_TRUE(object->vm_bits == 0 && is_filled(object, 0, size - sizeof *object, 0)) << size;
        object->vm_bits = 0xFF;
        std::memset(payload(object), 0xFF, size - sizeof *object);
      }
    }
  }
  EXPECT_GT(heap.gc().collections, 5);
}

TEST(Alloc, HeaderOnlyObjectsAreAllCounted) {
  const TestHeap heap;
  for (int i = 0; i < 500'000; ++i) tally_alloc(heap.self(), kBlob, sizeof(tally_header));
  EXPECT_EQ(heap.space().allocated_objects, 500'000);
  EXPECT_EQ(heap.space().allocated_bytes, 4'000'000);
}

TEST(Alloc, ImpossibleSizesFailWithTheCountersUnchanged) {
  const TestHeap heap({"--mem-limit=64M"});
  const Rooted<Node> node(heap.self(), new_node(heap.self()));
  std::vector<std::size_t> sizes{0,
                                 1,
                                 7,
                                 65 * kMiB,
                                 (std::size_t{1} << 48) + 32,
                                 (std::size_t{1} << 63) + 32,
                                 tally_array_size(8, (SIZE_MAX >> 3) + 4, 8),
                                 tally_array_size(64, SIZE_MAX / 8, 8)};
  for (const std::size_t k : {0, 1, 6, 7, 8, 15, 16, 4095, 4096, 1 << 18, 1 << 22}) sizes.push_back(SIZE_MAX - k);
  const tally_space_stats before = heap.stats().heap;
  for (const std::size_t size : sizes) {
    for (const auto allocate : {tally_alloc, tally_alloc_uninit, tally_alloc_non_movable}) {
      EXPECT_EQ(allocate(heap.self(), kBlob, size), nullptr) << size;
      EXPECT_THAT(tally_last_error(), HasSubstr(std::to_string(size)));
    }
    EXPECT_EQ(tally_resize(heap.self(), node.get(), size), nullptr) << size;
  }
  const tally_space_stats after = heap.stats().heap;
  EXPECT_EQ(std::memcmp(&before, &after, sizeof before), 0);
  EXPECT_EQ(heap.gc().collections, 0);
  EXPECT_EQ(tally_array_size(16, 3, 8), 40);
}

TEST(Alloc, AFiveGibibyteObjectWorks) {
  constexpr std::size_t kSize = 5120 * kMiB;
  const TestHeap heap({"--mem-limit=6G"});
  Rooted<void> object(heap.self(), tally_alloc(heap.self(), kBlob, kSize));
  ASSERT_NE(object.get(), nullptr) << tally_last_error();
  payload(object.get())[kSize - 9] = 42;
  heap.collect();
  EXPECT_EQ(tally_size_of(object.get()), kSize);
  EXPECT_EQ(payload(object.get())[kSize - 9], 42);
  EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).live_bytes, kSize);
  object.set(nullptr);
  heap.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).freed_bytes, kSize);
  EXPECT_EQ(heap.space(TALLY_SPACE_HUMONGOUS).committed_bytes, 0);
}

TEST(Alloc, NonMovableAndHumongousObjectsKeepTheirAddresses) {
  const TestHeap heap({"--gc-stress=1"});
  const Rooted<void> fixed(heap.self(), tally_alloc_non_movable(heap.self(), kBlob, 32));
  const void* fixed_at = fixed.get();
  const Rooted<void> large(heap.self(), tally_alloc(heap.self(), kBlob, TALLY_MAX_SMALL_SIZE + 1));
  const void* large_at = large.get();
  make_garbage(heap.self(), 10);
  heap.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(fixed.get(), fixed_at);
  EXPECT_EQ(large.get(), large_at);
  EXPECT_EQ(heap.stats().heap.footprint_objects, 2);
}

TEST(Alloc, ANewObjectOfAnySizeMayBeInitialisedByAssignment) {
  const TestHeap heap({"--gc-nursery=copying", "--gc-verify"});
  for (const std::size_t length : {1, 2047, 100'000}) {
    for (const auto allocate : {tally_alloc, tally_alloc_uninit, tally_alloc_non_movable}) {
      Rooted<Node> node(heap.self(), new_node(heap.self(), length));
      const Rooted<Array> array(heap.self(), allocate(heap.self(), kArray, Array::size_for(length)));
      std::fill_n(array->slots(), length, node.get());
      node.set(nullptr);
      heap.collect(TALLY_COLLECT_YOUNG);
      make_garbage(heap.self(), 1000);
      EXPECT_EQ(array->slots()[length - 1]->number, length);
    }
  }
}

TEST(Resize, NeedsNoRootAndCutsOrPadsAcrossSpaces) {
  const TestHeap heap({"--gc-stress=1", "--gc-verify"});
  auto* object = static_cast<tally_header*>(tally_alloc(heap.self(), kBlob, 108));
  object->vm_bits = 0xA5;
  std::memset(payload(object), 7, 100);
  std::size_t filled = 100;
  for (const std::size_t size : {4000, 50'000, 56, 300'000, 16}) {
    object = static_cast<tally_header*>(tally_resize(heap.self(), object, size));
    filled = std::min(filled, size - sizeof *object);
    EXPECT_EQ(tally_size_of(object), size);
    EXPECT_EQ(object->vm_bits, 0xA5);
    EXPECT_TRUE(is_filled(object, 0, filled, 7) && is_filled(object, filled, size - sizeof *object, 0)) << size;
  }
}

TEST(Resize, ANonMovableObjectStaysSoEvenByWayOfHumongous) {
  const TestHeap heap;
  void* object = tally_alloc_non_movable(heap.self(), kBlob, 32);
  for (const std::size_t size : {64, 100'000, 128}) object = tally_resize(heap.self(), object, size);
  EXPECT_EQ(heap.space(TALLY_SPACE_NON_MOVABLE).allocated_bytes, 32 + 64 + 128);
  EXPECT_EQ(heap.space().allocated_bytes, 0);
}

TEST(Store, TheMacroEvaluatesTheValueFirstAndEachArgumentOnce) {
  const TestHeap heap({"--gc-stress=1", "--gc-verify"});
  const Rooted<Node> holder(heap.self(), new_node(heap.self()));
  const Node* before = holder.get();
  std::string order;
  TALLY_STORE((order += 's', heap.self()), (order += 'o', holder.get()), next,
              (order += 'v', new_node(heap.self(), 5)));
  EXPECT_EQ(order, "vos");
  EXPECT_NE(holder.get(), before);
  EXPECT_EQ(holder->next->number, 5);
}

TEST(Store, CopyTakesSlotsFromOutsideTheHeapAndOverlapsEitherWay) {
  const TestHeap heap({"--gc-nursery=copying", "--gc-verify"});
  const Rooted<Array> array(heap.self(), new_array(heap.self(), 5));
  heap.collect();
  const std::array<Node*, 3> outside{new_node(heap.self(), 1), new_node(heap.self(), 2), new_node(heap.self(), 3)};
  tally_copy(heap.self(), array.get(), array->slots(), outside.data(), 3);
  tally_copy(heap.self(), array.get(), array->slots() + 2, array->slots(), 3);
  tally_copy(heap.self(), array.get(), array->slots(), array->slots() + 1, 4);
  tally_copy(heap.self(), array.get(), array->slots(), nullptr, 0);
  heap.collect(TALLY_COLLECT_YOUNG);
  std::string numbers;
  for (int i = 0; i < 5; ++i) numbers += std::to_string(array->slots()[i]->number);
  EXPECT_EQ(numbers, "21233");
}

TEST(Store, NeitherStoresNorRootsNorStatisticsCollect) {
  const TestHeap heap({"--gc-stress=1"});
  const Rooted<Array> array(heap.self(), new_array(heap.self(), 100'000));
  const Node* young = new_node(heap.self());
  const std::uint64_t collections = heap.gc().collections;
  for (std::size_t i = 0; i < 100'000; ++i) {
    tally_store(heap.self(), array.get(), &array->slots()[i], young);
    tally_handle_new(heap.self(), young);
  }
  tally_fill(heap.self(), array.get(), array->slots(), young, 100'000);
  heap.add_type({.name = "late"});
  std::free(tally_report(heap.get(), TALLY_REPORT_JSON));
  EXPECT_EQ(heap.gc().collections, collections);
}

}  // namespace
}  // namespace tally::test
