#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <tally/snapshot.hpp>
#include <tally/tally.hpp>
#include <tally/trace.hpp>
#include <thread>
#include <vector>

namespace tally {
namespace {

using testing::HasSubstr;

struct Node {
  tally_header header;
  Node* next;
  std::uint64_t value;
  std::uint64_t number;
};

struct Vector {
  tally_header header;
  Node* first;
};

struct WithDestructor {
  tally_header header;
  std::string name;
};
struct alignas(16) OverAligned {
  tally_header header;
};
static_assert(Object<Node> && !Object<WithDestructor> && !Object<OverAligned>);
static_assert(sizeof(MutatorRef) == sizeof(void*) && std::is_trivially_copyable_v<MutatorRef>);
static_assert(!std::is_move_constructible_v<Root<Node>> && !std::is_move_constructible_v<Mutator>);
static_assert(std::is_nothrow_move_constructible_v<Handle<Node>> && !std::is_copy_constructible_v<Handle<Node>>);

constexpr std::uint64_t kPointerTag = 1;
std::uint64_t encode(const Node* node) { return reinterpret_cast<std::uintptr_t>(node) | kPointerTag; }
Node* decode(std::uint64_t value) { return reinterpret_cast<Node*>(value - kPointerTag); }

// Every allocation collects and moves what it can, and the verifier reports a missed barrier or a stale reference.
Heap stressed_heap() {
  Options options;
  EXPECT_TRUE(options.set("gc-stress", "1") && options.set("gc-verify") && options.set("mem-limit", "16M"));
  Heap heap(options);
  EXPECT_TRUE(heap.set_encoding({.test_mask = 7, .test_bits = kPointerTag})) << last_error();
  return heap;
}

class CppApi : public testing::Test {
 protected:
  Node* make_node(std::uint64_t number) {
    Node* node = self_.make(node_);
    node->number = number;
    return node;
  }
  std::uint64_t live_nodes() {
    self_.collect();
    return heap_.stats(node_).live_objects;
  }

  Heap heap_ = stressed_heap();
  Type<Node> node_ =
      heap_.register_type<Node>({.name = "node", .refs = TALLY_REF(Node, next), .values = TALLY_REF(Node, value)});
  Mutator self_{heap_};
};

TEST(CppOptions, ParseTakesTallysFlagsAndLeavesTheRest) {
  std::string words[] = {"vm", "--mem-limit=32M", "program"};
  char* argv[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  int argc = 3;
  Options options;
  ASSERT_TRUE(options.parse(argc, argv)) << last_error();
  EXPECT_EQ(argc, 2);
  EXPECT_STREQ(argv[1], "program");
  EXPECT_EQ(Heap(options).stats().limit_bytes, 32U << 20);
}

TEST(CppOptions, ABadValueIsNamed) {
  EXPECT_FALSE(Options().set("mem-limit", "plenty"));
  EXPECT_THAT(last_error(), HasSubstr("plenty"));
}

TEST(CppHeap, AFailedHeapFailsItsUsers) {
  Options options;
  ASSERT_TRUE(options.set("gc-log", "/dev/null/log"));
  Heap heap(options);
  EXPECT_THAT(last_error(), HasSubstr("/dev/null/log"));
  EXPECT_FALSE(heap);
  EXPECT_FALSE(Mutator(heap));
  EXPECT_FALSE(Listener(heap, [](const tally_gc_event&) {}));
  EXPECT_FALSE(GuestStacks(heap, [](tally_backtrace&) {}));
  EXPECT_FALSE(SnapshotNames(heap.get(), {}));
}

TEST_F(CppApi, ABadTypeTestsFalse) {
  EXPECT_TRUE(node_);
  EXPECT_FALSE(heap_.register_type<Node>({.name = "header as a reference", .refs = 1}));
}

TEST_F(CppApi, AnAbsurdSizeGivesNull) {
  EXPECT_EQ(self_.make(node_, SIZE_MAX), nullptr);
  EXPECT_EQ(heap_.stats().heap.allocated_objects, 0U);
}

TEST_F(CppApi, ARootFollowsItsObjectUntilItsScopeEnds) {
  {
    Root node(self_, make_node(7));
    Node* born_at = node;
    make_node(8);
    EXPECT_NE(node.get(), born_at);
    EXPECT_EQ(node->number, 7U);
    EXPECT_TRUE(node_.describes(node));
    EXPECT_EQ(live_nodes(), 1U);
  }
  EXPECT_EQ(live_nodes(), 0U);
}

TEST_F(CppApi, AnExceptionPopsRoots) {
  Root kept(self_, make_node(1));
  try {
    Root dropped(self_, make_node(2));
    throw 0;
  } catch (int) {
    EXPECT_EQ(live_nodes(), 1U);
  }
  EXPECT_EQ(kept->number, 1U);
}

TEST_F(CppApi, StoreReadsARootAfterTheAllocationAmongItsArguments) {
  Root head(self_, make_node(0));
  Root tail(self_, head.get());
  for (std::uint64_t i = 1; i < 20; i++) {
    self_.store(tail, &Node::next, make_node(i));
    tail = tail->next;
  }
  std::uint64_t count = 0;
  for (const Node* node = head; node != nullptr; node = node->next) EXPECT_EQ(node->number, count++);
  EXPECT_EQ(count, 20U);

  self_.store(head, &Node::next, tail);
  EXPECT_EQ(live_nodes(), 2U);
  self_.store(head, &Node::next, nullptr);
  tail = nullptr;
  EXPECT_EQ(live_nodes(), 1U);
}

TEST_F(CppApi, ValuesKeepTheirTagsAcrossMoves) {
  ValueRoot number(self_, 42);
  ValueRoot value(self_);
  value = encode(make_node(1));
  Root holder(self_, make_node(2));
  self_.store_value(holder, &Node::value, encode(make_node(3)));
  EXPECT_EQ(live_nodes(), 3U);
  EXPECT_EQ(number.get(), 42U);
  EXPECT_EQ(decode(value)->number, 1U);
  EXPECT_EQ(decode(holder->value)->number, 3U);
}

TEST_F(CppApi, ATailSurvivesResizing) {
  auto type = heap_.register_type<Vector>({.name = "vector", .tail_refs = offsetof(Vector, first)});
  Root vector(self_, self_.make(type));
  Node* node = make_node(5);
  self_.store_at(vector, vector->first, node);
  vector = self_.resize(vector.get(), 800);
  self_.collect();
  EXPECT_EQ(vector->first->number, 5U);
  EXPECT_EQ(heap_.stats(type).live_bytes, 800U);
}

TEST_F(CppApi, ANonMovableObjectStays) {
  Root node(self_, self_.make_non_movable(node_));
  Node* born_at = node;
  self_.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(node.get(), born_at);
  EXPECT_EQ(heap_.stats(TALLY_SPACE_NON_MOVABLE).footprint_bytes, sizeof(Node));
}

TEST_F(CppApi, HandlesLiveInContainersAndEndInAnyOrder) {
  std::vector<Handle<Node>> handles;
  handles.emplace_back();
  for (std::uint64_t i = 1; i <= 10; i++) handles.emplace_back(self_, make_node(i));
  EXPECT_FALSE(handles[0]);
  EXPECT_EQ(handles[0].get(), nullptr);
  handles.erase(handles.begin(), handles.begin() + 4);
  handles[1].set(self_, nullptr);
  EXPECT_EQ(live_nodes(), 6U);
  EXPECT_EQ(handles[0]->number, 4U);
  handles.clear();
  EXPECT_EQ(live_nodes(), 0U);
}

TEST_F(CppApi, AnotherThreadCollectsAndTakesAHandleWhileThisOneIsAway) {
  Root kept(self_, make_node(1));
  Handle given(self_, make_node(2));
  {
    NativeScope away(self_);
    std::jthread([&] {
      Mutator other(heap_);
      Handle<Node> taken(other, std::move(given));
      other.collect(TALLY_COLLECT_COMPACT);
      EXPECT_EQ(taken->number, 2U);
    }).join();
  }
  EXPECT_EQ(live_nodes(), 1U);
  EXPECT_EQ(kept->number, 1U);
}

TEST_F(CppApi, AListenerHearsOnlyItsLifetime) {
  std::vector<std::uint64_t> heard;
  self_.collect();
  {
    Listener listener(heap_, [&](const tally_gc_event& event) {
      if (event.event == TALLY_EVENT_COLLECTION_END) heard.push_back(event.number);
    });
    ASSERT_TRUE(listener);
    self_.collect();
  }
  self_.collect();
  EXPECT_THAT(heard, testing::ElementsAre(2));
  EXPECT_EQ(heap_.gc_stats().collections, 3U);
  EXPECT_EQ(heap_.timing(TALLY_CAUSE_EXPLICIT).count, 3U);
  EXPECT_EQ(heap_.timing(TALLY_PHASE_STOP).count, 3U);
}

TEST_F(CppApi, ARootCallbackKeepsObjectsOnlyInItsLifetime) {
  std::vector<Node*> stack;
  {
    RootCallback roots(heap_, [&](tally_visitor* visitor) { tally_visit_refs(visitor, stack.data(), stack.size()); });
    ASSERT_TRUE(roots);
    for (std::uint64_t i = 0; i < 3; i++) stack.push_back(make_node(i));
    EXPECT_EQ(live_nodes(), 3U);
    EXPECT_EQ(stack[1]->number, 1U);
  }
  EXPECT_EQ(live_nodes(), 0U);
}

TEST_F(CppApi, ReportsComeInBothFormats) {
  EXPECT_THAT(heap_.report().get(), HasSubstr("humongous"));
  EXPECT_THAT(heap_.report(TALLY_REPORT_JSON).get(), HasSubstr("\"tally-stats\""));
}

}  // namespace
}  // namespace tally
