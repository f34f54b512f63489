// Full collections that slide objects together, against a record of what each object and slot should hold.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "support/test_heap.h"

namespace tally::test {
namespace {

// 100,000 numbered nodes of mixed sizes in a humongous table, each linked to a random one and followed by a short hole.
class Slide : public testing::TestWithParam<const char*> {
 protected:
  static constexpr std::size_t kCount = 100'000;

  Slide() {
    std::mt19937 random(1);
    for (std::size_t i = 0; i < kCount; ++i) {
      sizes_.push_back(sizeof(Node) + (i % 4000 == 0 ? 9000 : 8 * (random() % 3)));
      links_.push_back(random() % kCount);
      auto* made = static_cast<Node*>(tally_alloc(self_, kNode, sizes_[i]));
      made->number = i;
      std::fill_n(reinterpret_cast<std::uint64_t*>(made + 1), (sizes_[i] - sizeof(Node)) / 8, i);
      tally_store(self_, table_.get(), &table_->slots()[i], made);
      tally_alloc(self_, kBlob, 8 + 8 * (random() % 6));
    }
    for (std::size_t i = 0; i < kCount; ++i) tally_store(self_, node(i), &node(i)->other, node(links_[i]));
  }

  [[nodiscard]] Node* node(std::size_t index) const { return table_->slots()[index]; }

  [[nodiscard]] bool is_whole(std::size_t index) const {
    const auto* tail = reinterpret_cast<const std::uint64_t*>(node(index) + 1);
    return node(index)->number == index && tally_size_of(node(index)) == sizes_[index] &&
           node(index)->other == node(links_[index]) &&
           std::all_of(tail, tail + (sizes_[index] - sizeof(Node)) / 8, [&](auto word) { return word == index; });
  }

  // Most nodes must move, and the books must count just those.
  void collect_and_check() {
    const std::vector<Node*> before(table_->slots(), table_->slots() + kCount);
    const EventLog log(heap_.get());
    heap_.collect();
    std::uint64_t objects = 0;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < kCount; ++i) {
      ASSERT_TRUE(is_whole(i)) << i;
      objects += node(i) != before[i] ? 1 : 0;
      bytes += node(i) != before[i] ? sizes_[i] : 0;
    }
    EXPECT_GT(objects, kCount / 2);
    EXPECT_EQ(log.ends().back().moved_objects, objects);
    EXPECT_EQ(log.ends().back().moved_bytes, bytes);
  }

  TestHeap heap_{{"--gc-trigger=never", "--gc-verify", GetParam()}};
  tally_mutator* self_ = heap_.self();
  Rooted<Array> table_{self_, new_array(self_, kCount)};
  std::vector<std::size_t> sizes_, links_;
};

TEST_P(Slide, PacksTheObjectsAndLeavesTheRoomUsable) {
  collect_and_check();
  std::set<std::uintptr_t> pages;
  for (std::size_t i = 0; i < kCount; ++i) pages.insert(address_of(node(i)) / 4096);
  EXPECT_LT(pages.size() * 4096, heap_.space().footprint_bytes * 21 / 20);

  make_garbage(self_, kCount);
  heap_.collect(TALLY_COLLECT_YOUNG);
  for (std::size_t i = 0; i < kCount; ++i) ASSERT_TRUE(is_whole(i)) << i;
}

TEST_P(Slide, RootsThatAreVisitedTwiceThroughACopyStayRight) {
  const tally_roots_fn visit_twice = [](tally_visitor* visitor, void* data) {
    Node* copy = *static_cast<Node**>(data);
    tally_visit(visitor, &copy);
    *static_cast<Node**>(data) = copy;
    tally_visit(visitor, data);
  };
  Node* strong = node(30'000);
  Node* weak = node(60'000);
  ASSERT_EQ(tally_roots_add(heap_.get(), visit_twice, &strong), TALLY_OK);
  ASSERT_EQ(tally_weak_roots_add(heap_.get(), visit_twice, &weak), TALLY_OK);
  collect_and_check();
  tally_roots_remove(heap_.get(), visit_twice, &strong);
  tally_weak_roots_remove(heap_.get(), visit_twice, &weak);
  EXPECT_EQ(strong, node(30'000));
  EXPECT_EQ(weak, node(60'000));
}

TEST_P(Slide, SlotsOfEveryOtherKindFollowTheirObjects) {
  struct Weak {
    tally_header header;
    tally_weak_link link;
    Node* key;
  };
  const tally_trace_fn trace = [](void* object, tally_visitor* visitor) {
    for (int time = 0; time < 2; ++time) tally_visit(visitor, &static_cast<Node*>(object)->next);
  };
  const tally_type traced_type = heap_.add_type({.name = "traced", .trace = trace});
  const tally_type value_type = heap_.add_type({.name = "value", .values = TALLY_REF(Node, next)});
  const tally_type weak_type =
      heap_.add_type({.name = "weak", .refs = TALLY_REF(Weak, key), .weak = TALLY_REF(Weak, key)});
  const Rooted<Node> traced(self_, tally_alloc(self_, traced_type, sizeof(Node)));
  const Rooted<Node> value(self_, tally_alloc(self_, value_type, sizeof(Node)));
  const Rooted<Node> fixed(self_, tally_alloc_non_movable(self_, kNode, sizeof(Node)));
  const Rooted<Weak> weak(self_, tally_alloc(self_, weak_type, sizeof(Weak)));
  traced->next = node(20'000);
  value->next = node(40'000);
  fixed->next = node(50'000);
  weak->key = node(70'000);
  tally_weak* handle = tally_weak_new(self_, node(80'000));

  collect_and_check();
  EXPECT_EQ(traced->next, node(20'000));
  EXPECT_EQ(value->next, node(40'000));
  EXPECT_EQ(fixed->next, node(50'000));
  EXPECT_EQ(weak->key, node(70'000));
  EXPECT_EQ(tally_weak_get(handle), node(80'000));
}

TEST_P(Slide, NoObjectMovesWithoutACallOfItsCallback) {
  // As a VM keeps a pointer into the object itself.
  const tally_trace_fn trace = [](void* object, tally_visitor*) {
    static_cast<Node*>(object)->number = address_of(object);
  };
  const tally_type type = heap_.add_type({.name = "self-aware", .trace = trace});
  auto* made = static_cast<Node*>(tally_alloc(self_, type, sizeof(Node)));
  tally_store(self_, node(0), &node(0)->next, made);
  collect_and_check();
  EXPECT_EQ(node(0)->next->number, address_of(node(0)->next));
}

TEST_P(Slide, PinsAndHashesHold) {
  const std::uint64_t hash = tally_identity_hash(node(30'000));
  const Node* pinned = node(45'000);
  ASSERT_EQ(tally_pin(self_, pinned), TALLY_OK);
  collect_and_check();
  EXPECT_EQ(node(45'000), pinned);
  EXPECT_EQ(tally_identity_hash(node(30'000)), hash);
}

TEST(TracedSlide, GivesWayToEvacuationWhenEveryRegionIsAnchored) {
  constexpr std::size_t kKept = 100'000;
  const TestHeap heap({"--gc-trigger=never", "--mem-trace=/dev/null", "--mem-trace-sample=4k"});
  const Rooted<Array> table(heap.self(), new_array(heap.self(), kKept));
  for (std::size_t i = 0; i < kKept; ++i) {
    tally_store(heap.self(), table.get(), &table->slots()[i], new_node(heap.self(), i));
    tally_alloc(heap.self(), kBlob, 256);
  }
  const EventLog log(heap.get());
  heap.collect();
  EXPECT_GT(log.ends().back().moved_objects, kKept / 2);
}

INSTANTIATE_TEST_SUITE_P(Tracers, Slide, testing::Values("--gc-threads=1", "--gc-threads=3"));

}  // namespace
}  // namespace tally::test
