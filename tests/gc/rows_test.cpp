// Objects that lie in the order of their links, which the marker takes a row at a time.

#include <gtest/gtest.h>

#include "support/test_heap.h"

namespace tally::test {
namespace {

// Many entrances to each list set the tracers on the same rows at once. Each node must still be counted once.
TEST(Rows, TracersThatMeetCountEachObjectOnce) {
  constexpr std::size_t kNodes = 120'000;
  for (const bool upward : {false, true}) {
    for (const std::size_t node_bytes : {sizeof(Node), std::size_t{72}}) {
      const TestHeap heap({"--gc-threads=4", "--gc-nursery=in-place", "--gc-trigger=never"});
      const EventLog log(heap.get());
      constexpr std::size_t kEntrances = kNodes / 7;
      const Rooted<Array> entrances(heap.self(), new_array(heap.self(), kEntrances));
      std::vector<Node*> nodes(kNodes);
      for (Node*& node : nodes) node = static_cast<Node*>(tally_alloc(heap.self(), kNode, node_bytes));
      if (!upward) std::ranges::reverse(nodes);
      // The last tenth is garbage, which continues the row.
      const std::size_t live = kNodes - kNodes / 10;
      for (std::size_t i = 0; i + 1 < kNodes; ++i) nodes[i]->next = i + 1 == live ? nullptr : nodes[i + 1];
      for (std::size_t i = 0; i < kEntrances; ++i) entrances->slots()[i] = nodes[i * 7919 % live];

      heap.collect(TALLY_COLLECT_YOUNG);
      EXPECT_EQ(log.ends().back().promoted_bytes, live * node_bytes + Array::size_for(kEntrances));
      for (int round = 0; round < 4; ++round) {
        ASSERT_EQ(heap.space().footprint_objects, live) << upward << " " << node_bytes << " " << round;
        ASSERT_EQ(heap.space().footprint_bytes, live * node_bytes);
        heap.collect();
      }

      // They are old now, so the barrier must see a store into any of them.
      for (Node* node = entrances->slots()[0]; node != nullptr; node = node->next) {
        tally_store(heap.self(), node, &node->other, new_node(heap.self()));
      }
      heap.collect(TALLY_COLLECT_YOUNG);
      EXPECT_EQ(heap.space().footprint_objects, 2 * live);
    }
  }
}

}  // namespace
}  // namespace tally::test
