// Damage and misuse that must end the process with a message, and not with a lost object.
#include <gtest/gtest.h>

#include "gc/object.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

struct Damage {
  const char* message;
  void (*inflict)(const TestHeap& heap, Node* second);
};

constexpr std::array<Damage, 11> kDamages{{
    {"bad header.*object before it", [](const TestHeap&, Node* node) { node->header.impl_size = 0; }},
    {"bad header", [](const TestHeap&, Node* node) { node->header.impl_size = 33; }},
    {"bad header", [](const TestHeap&, Node* node) { node->header.impl_size = 60'000; }},
    {"bad header", [](const TestHeap&, Node* node) { node->header.impl_bits = Header::kHeld; }},
    {"bad header", [](const TestHeap&, Node* node) { node->header.impl_bits = Header::kOld; }},
    {"bad header", [](const TestHeap&, Node* node) { node->header.impl_bits = Header::kNonMovable; }},
    {"but a walk finds", [](const TestHeap&, Node* node) { node->header = {}; }},
    {"no object starts",
     [](const TestHeap&, Node* node) { node->next = reinterpret_cast<Node*>(address_of(node) + 4); }},
    {"called twice",
     [](const TestHeap& heap, Node*) {
       tally_leave(heap.self());
       tally_leave(heap.self());
     }},
    {"no tally_leave before", [](const TestHeap& heap, Node*) { tally_enter(heap.self()); }},
    {"wrong arena",
     [](const TestHeap& heap, Node*) {
       tally_frames* frames = tally_frames_new(heap.get(), 0);
       tally_frames_push(frames, 8);
       tally_frames_pop(frames, heap.get());
     }},
}};

TEST(BrokenHeapDeathTest, EachKindOfDamageIsNamed) {
  for (const Damage& damage : kDamages) {
    const auto collect_damaged = [&] {
      const TestHeap heap({"--gc-verify"});
      Rooted<Node> list(heap.self());
      grow_list(heap.self(), list, 2);
      damage.inflict(heap, list.get());
      heap.collect(TALLY_COLLECT_YOUNG);
    };
    EXPECT_DEATH(collect_damaged(), damage.message) << "row " << &damage - kDamages.data();
  }
}

}  // namespace
}  // namespace tally::test
