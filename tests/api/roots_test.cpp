// The promises of roots.h.
#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "support/test_heap.h"

namespace tally::test {
namespace {

void visit_one(tally_visitor* visitor, void* slot) { tally_visit(visitor, slot); }

std::uint64_t live_objects(const TestHeap& heap) {
  heap.collect();
  return heap.space().live_objects;
}

TEST(ScopedRoots, FollowAMoveAndHoldUntilPopped) {
  const TestHeap heap({"--gc-nursery=copying"});
  {
    const Rooted<Node> node(heap.self(), new_node(heap.self(), 7));
    const Node* before = node.get();
    std::uint64_t value = address_of(before);
    tally_root root;
    tally_root_push_value(heap.self(), &root, &value);
    heap.collect(TALLY_COLLECT_YOUNG);
    tally_root_pop(heap.self(), &root);
    EXPECT_NE(node.get(), before);
    EXPECT_EQ(value, address_of(node.get()));
    EXPECT_EQ(node->number, 7);
    EXPECT_EQ(heap.space().moved_objects, 1);
  }
  EXPECT_EQ(live_objects(heap), 0);
}

TEST(ScopedRoots, RewindDropsRootsWithoutReadingThem) {
  const TestHeap heap;
  const Rooted<Node> kept(heap.self(), new_node(heap.self()));
  const tally_root_position mark = tally_root_mark(heap.self());
  Node* dropped = new_node(heap.self());
  tally_root abandoned;
  tally_root_push(heap.self(), &abandoned, &dropped);
  abandoned = {reinterpret_cast<tally_root*>(8), 8};
  tally_root_rewind(heap.self(), mark);
  EXPECT_EQ(live_objects(heap), 1);
}

TEST(Roots, PointersOutsideTheHeapAreLeftAlone) {
  static const Node kStatic{};
  const auto from_malloc = std::make_unique<Node>();
  const Node on_stack{};
  const TestHeap heap({"--gc-stress=1", "--gc-verify"});
  const Rooted<Node> holder(heap.self(), new_node(heap.self()));
  for (const std::uintptr_t outside : {address_of(&kStatic), address_of(from_malloc.get()), address_of(&on_stack),
                                       std::uintptr_t{8}, std::uintptr_t{1} << 47, UINTPTR_MAX - 7}) {
    const Rooted<void> root(heap.self(), reinterpret_cast<void*>(outside));
    heap.collect();
    tally_store(heap.self(), holder.get(), &holder->next, root.get());
    heap.collect(TALLY_COLLECT_YOUNG);
    make_garbage(heap.self(), 2);
    EXPECT_EQ(address_of(root.get()), outside);
    EXPECT_EQ(address_of(holder->next), outside);
  }
}

TEST(Handles, ManyFollowTheirObjectsUntilFreed) {
  const TestHeap heap({"--gc-nursery=copying"});
  std::vector<tally_handle*> handles(50'000);
  for (std::size_t i = 0; i < handles.size(); ++i) handles[i] = tally_handle_new(heap.self(), new_node(heap.self(), i));
  for (std::size_t i = 1; i < handles.size(); i += 2) tally_handle_free(heap.self(), handles[i]);
  tally_handle_free(heap.self(), nullptr);
  heap.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(heap.space().live_objects, 25'000);
  for (std::size_t i = 0; i < handles.size(); i += 2) {
    ASSERT_EQ(static_cast<Node*>(tally_handle_get(handles[i]))->number, i);
  }
}

TEST(Handles, FreedOnesAreReusedAndTheLimitRefusesMore) {
  const TestHeap heap({"--mem-limit=2M"});
  for (int i = 0; i < 1'000'000; ++i) {
    tally_handle* handle = tally_handle_new(heap.self(), nullptr);
    ASSERT_NE(handle, nullptr);
    tally_handle_free(heap.self(), handle);
  }
  std::size_t made = 0;
  while (made < 2 * kMiB && tally_handle_new(heap.self(), nullptr) != nullptr) ++made;
  EXPECT_LT(made * sizeof(void*), 2 * kMiB);
  EXPECT_LE(heap.stats().total.committed_bytes, 2 * kMiB);
}

TEST(Handles, OutliveTheThreadThatMadeThem) {
  const TestHeap heap;
  tally_handle* handle = nullptr;
  heap.run_threads(1, [&](tally_mutator* self, std::size_t) { handle = tally_handle_new(self, new_node(self, 9)); });
  heap.collect(TALLY_COLLECT_COMPACT);
  EXPECT_EQ(static_cast<Node*>(tally_handle_get(handle))->number, 9);
  tally_handle_free(heap.self(), handle);
  EXPECT_EQ(live_objects(heap), 0);
}

TEST(RootCallbacks, AreToldApartByTheirDataAndHoldUntilRemoved) {
  const TestHeap heap;
  Node* first = new_node(heap.self(), 1);
  Node* second = new_node(heap.self(), 2);
  Node* third = new_node(heap.self(), 3);
  ASSERT_EQ(tally_roots_add(heap.get(), visit_one, &first), TALLY_OK);
  ASSERT_EQ(tally_roots_add(heap.get(), visit_one, &second), TALLY_OK);
  tally_stack_roots_set(heap.self(), visit_one, &third);
  EXPECT_EQ(live_objects(heap), 3);
  tally_roots_remove(heap.get(), visit_one, &first);
  tally_stack_roots_set(heap.self(), nullptr, nullptr);
  EXPECT_EQ(live_objects(heap), 1);
  EXPECT_EQ(second->number, 2);
  EXPECT_EQ(tally_roots_add(heap.get(), nullptr, nullptr), TALLY_ERROR_INVALID);
}

TEST(RootCallbacks, MayVisitATemporaryCopyAndVisitTwice) {
  const TestHeap heap({"--gc-stress=1", "--gc-verify"});
  std::uintptr_t hidden = ~address_of(new_node(heap.self(), 4));
  const tally_roots_fn visit_hidden = [](tally_visitor* visitor, void* data) {
    std::uintptr_t copy = ~*static_cast<std::uintptr_t*>(data);
    tally_visit(visitor, &copy);
    tally_visit(visitor, &copy);
    *static_cast<std::uintptr_t*>(data) = ~copy;
  };
  tally_stack_roots_set(heap.self(), visit_hidden, &hidden);
  make_garbage(heap.self(), 10);
  EXPECT_EQ(live_objects(heap), 1);
  EXPECT_GT(heap.space().moved_objects, 0);
  EXPECT_EQ(reinterpret_cast<Node*>(~hidden)->number, 4);
}

TEST(RootCallbacks, MaySkipUnchangedSlotsInAYoungPass) {
  struct Stack {
    std::vector<Node*> slots;
    std::size_t unchanged = 0, skipped = 0;
  } stack;
  const tally_roots_fn visit_changed = [](tally_visitor* visitor, void* data) {
    auto& [slots, unchanged, skipped] = *static_cast<Stack*>(data);
    const std::size_t first = tally_visitor_is_young(visitor) ? unchanged : 0;
    skipped += first;
    tally_visit_refs(visitor, slots.data() + first, slots.size() - first);
  };
  const tally_listener_fn note_end = [](const tally_gc_event* event, void* data) {
    auto* heard = static_cast<Stack*>(data);
    if (event->event == TALLY_EVENT_COLLECTION_END) heard->unchanged = heard->slots.size();
  };
  const TestHeap heap({"--gc-nursery=copying", "--gc-verify"});
  tally_stack_roots_set(heap.self(), visit_changed, &stack);
  ASSERT_EQ(tally_listener_add(heap.get(), note_end, &stack), TALLY_OK);
  for (std::size_t i = 0; i < 100; ++i) {
    stack.slots.push_back(new_node(heap.self(), i));
    heap.collect(i % 10 == 9 ? TALLY_COLLECT_COMPACT : TALLY_COLLECT_YOUNG);
  }
  EXPECT_GT(stack.skipped, 0);
  for (std::size_t i = 0; i < 100; ++i) EXPECT_EQ(stack.slots[i]->number, i);
}

}  // namespace
}  // namespace tally::test
