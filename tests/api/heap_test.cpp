// The promises of heap.h and object.h.
#include <gmock/gmock.h>

#include <array>
#include <cstring>

#include "support/test_heap.h"

namespace tally::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Heap, NullOptionsAreTheDefaultsAndTheHeapStartsSmall) {
  tally_heap* heap = nullptr;
  ASSERT_EQ(tally_heap_create(nullptr, &heap), TALLY_OK);
  EXPECT_EQ(tally_heap_of(tally_attach(heap)), heap);
  const tally_stats stats = tally_stats_read(heap);
  EXPECT_GT(stats.limit_bytes, 64 * kMiB);
  EXPECT_LT(stats.total.committed_bytes, kMiB);
  tally_heap_destroy(heap);
  tally_heap_destroy(nullptr);
}

TEST(Heap, RefusesAHeaderWithOtherInlinePaths) {
  tally_heap* heap = nullptr;
  EXPECT_EQ(tally_impl_heap_create(nullptr, &heap, TALLY_IMPL_INLINE_VERSION + 1), TALLY_ERROR_VERSION);
  EXPECT_THAT(tally_last_error(), HasSubstr("header"));
}

TEST(Heap, TheSmallestLimitIsUsable) {
  const TestHeap heap({"--mem-limit=1M"});
  Rooted<Node> list(heap.self());
  ASSERT_EQ(grow_list(heap.self(), list, 1000), 1000);
  make_garbage(heap.self(), 200'000);
  EXPECT_TRUE(counts_down_from(list.get(), 1000));
}

TEST(Heap, TwoHeapsKeepSeparateBooksAndIgnoreEachOthersObjects) {
  const TestHeap first;
  Node* foreign = new_node(first.self(), 7);
  tally_leave(first.self());
  {
    const TestHeap second({"--gc-stress=1", "--gc-verify"});
    const Rooted<Node> holder(second.self(), new_node(second.self()));
    second.collect();
    tally_store(second.self(), holder.get(), &holder->next, foreign);
    make_garbage(second.self(), 3);
    second.collect(TALLY_COLLECT_COMPACT);
    EXPECT_EQ(holder->next, foreign);
    EXPECT_EQ(second.space().live_objects, 1);
  }
  tally_enter(first.self());
  EXPECT_EQ(foreign->number, 7);
  EXPECT_EQ(first.space().allocated_objects, 1);
  EXPECT_EQ(first.gc().collections, 0);
}

TEST(Heap, AThreadAttachesOnlyOnce) {
  const TestHeap heap;
  EXPECT_EQ(tally_attach(heap.get()), nullptr);
  EXPECT_THAT(tally_last_error(), HasSubstr("already"));
  tally_detach(heap.self());
  EXPECT_NE(tally_attach(heap.get()), nullptr);
}

TEST(Types, AreNumberedInOrderWithTheirNamesCopied) {
  const TestHeap heap;
  for (tally_type type = kBlob + 1; type <= 3000; ++type) {
    ASSERT_EQ(heap.add_type({.name = std::to_string(type).c_str(), .refs = TALLY_REF(Node, next)}), type);
  }
  const Rooted<void> last(heap.self(), tally_alloc(heap.self(), 3000, 16));
  heap.collect();
  EXPECT_STREQ(tally_type_stats_read(heap.get(), 4).name, "4");
  EXPECT_EQ(tally_type_stats_read(heap.get(), 3000).live_bytes, 16);
}

TEST(Types, ABadDescriptionIsRefusedWithItsCause) {
  const tally_trace_fn trace = [](void*, tally_visitor*) {};
  const std::vector<std::pair<tally_type_info, const char*>> cases{
      {{.name = "bad", .refs = 1}, "header"},
      {{.name = "bad", .values = 1}, "header"},
      {{.name = "bad", .refs = 2, .values = 2}, "both"},
      {{.name = "bad", .tail_refs = 12}, "8"},
      {{.name = "bad", .tail_values = 4}, "8"},
      {{.name = "bad", .tail_refs = 8, .tail_values = 16}, "tail"},
      {{.name = "bad", .tail_refs = 8, .values = 4}, "both"},
      {{.name = "bad", .refs = 2, .trace = trace}, "trace"},
  };
  const TestHeap heap;
  for (const auto& [info, cause] : cases) {
    EXPECT_EQ(tally_type_register(heap.get(), &info), 0) << cause;
    EXPECT_THAT(tally_last_error(), AllOf(HasSubstr("bad"), HasSubstr(cause)));
  }
  const tally_type_info nameless{};
  EXPECT_EQ(tally_type_register(heap.get(), &nameless), 0);
  EXPECT_THAT(tally_last_error(), HasSubstr("name"));
  EXPECT_EQ(tally_type_register(heap.get(), nullptr), 0);
  EXPECT_EQ(heap.add_type({.name = "good"}), kBlob + 1);
}

TEST(Types, ACallbackMayReadObjectsThroughSlotsItHasVisited) {
  // The first slot is a node whose number says how many more follow.
  const tally_trace_fn trace = [](void* object, tally_visitor* visitor) {
    Node** slots = static_cast<Array*>(object)->slots();
    tally_visit(visitor, slots);
    tally_visit_refs(visitor, slots + 1, slots[0]->number);
  };
  const TestHeap heap({"--gc-stress=1", "--gc-verify"});
  const tally_type shaped = heap.add_type({.name = "shaped", .trace = trace});
  const Rooted<Node> shape(heap.self(), new_node(heap.self(), 20));
  const Rooted<Array> object(heap.self(), tally_alloc(heap.self(), shaped, Array::size_for(21)));
  object->slots()[0] = shape.get();
  for (std::size_t i = 1; i <= 20; ++i) store_new_node(heap.self(), object, i, i);
  heap.collect(TALLY_COLLECT_COMPACT);
  for (std::size_t i = 1; i <= 20; ++i) EXPECT_EQ(object->slots()[i]->number, i);
  EXPECT_EQ(heap.space().live_objects, 22);
}

TEST(Encoding, ABadOneIsRefusedWithItsCause) {
  const std::vector<std::pair<tally_encoding, const char*>> cases{
      {{.test_mask = 1, .test_bits = 2}, "test_bits"},
      {{.tag_mask = 5, .pointer_tags = 2}, "tag_mask"},
      {{.tag_mask = 0x7FULL << 56, .pointer_tags = 2}, "tag_mask"},
      {{.tag_mask = 7}, "pointer_tags"},
      {{.tag_mask = 3, .pointer_tags = 1 << 4}, "pointer_tags"},
      {{.test_mask = 0xF, .test_bits = 1}, "address"},
      {{.test_mask = 7, .test_bits = 1, .address_mask = 0xFFF8}, "address"},
  };
  const OwnedHeap heap = make_heap();
  for (const auto& [encoding, cause] : cases) {
    EXPECT_EQ(tally_encoding_set(heap.get(), &encoding), TALLY_ERROR_INVALID) << cause;
    EXPECT_THAT(tally_last_error(), HasSubstr(cause));
  }
}

TEST(Encoding, CannotChangeOnceAThreadHasAttached) {
  const tally_encoding low_tag{.test_mask = 7, .test_bits = 1};
  EXPECT_EQ(tally_encoding_set(TestHeap().get(), &low_tag), TALLY_ERROR_INVALID);
  EXPECT_THAT(tally_last_error(), HasSubstr("attach"));
}

// A VM built against other headers passes structs of other sizes.
TEST(GrowingStructs, AShorterInputHasDefaultsForTheRest) {
  const TestHeap heap;
  const tally_type_info info{.name = "old", .refs = 2, .tail_refs = 3};
  EXPECT_NE(tally_impl_type_register(heap.get(), &info, offsetof(tally_type_info, tail_refs)), 0);
}

TEST(GrowingStructs, AnOutputIsFilledToItsOwnSize) {
  const TestHeap heap;
  new_node(heap.self());
  struct {
    tally_space_stats known;
    std::uint64_t later;
  } out{};
  out.known.freed_bytes = out.later = 99;
  tally_impl_space_stats_read(heap.get(), TALLY_SPACE_OBJECT, &out.known, offsetof(tally_space_stats, freed_bytes));
  EXPECT_EQ(out.known.allocated_objects, 1);
  EXPECT_EQ(out.known.freed_bytes, 99);
  tally_impl_space_stats_read(heap.get(), TALLY_SPACE_OBJECT, &out.known, sizeof out);
  EXPECT_EQ(out.known.freed_bytes, 0);
  EXPECT_EQ(out.later, 0);
}

template <class Type>
concept HasDescribableField = requires { TALLY_REF(Type, field); };

template <std::size_t Offset>
struct FieldAt {
  std::array<char, Offset> before;
  char field;
};

static_assert(TALLY_REF(FieldAt<63 * 8>, field) == std::uint64_t{1} << 63);
static_assert(HasDescribableField<FieldAt<8>>);
static_assert(!HasDescribableField<FieldAt<64 * 8>>);
static_assert(!HasDescribableField<FieldAt<12>>);

}  // namespace
}  // namespace tally::test
