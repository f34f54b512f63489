// Pins, identity hashes, compare-and-swap, and finding objects.
#include <algorithm>
#include <atomic>
#include <map>
#include <random>
#include <set>
#include <tally/identity.hpp>
#include <tally/walk.hpp>

#include "base/address.h"
#include "language/support.h"
#include "mem/count.h"

namespace tally::test {
namespace {

using Identity = InEveryWay;
INSTANTIATE_TEST_SUITE_P(, Identity, kEveryWay, testing::PrintToStringParamName());

Count walk_totals(tally_mutator* self) {
  Count total;
  walk(MutatorRef(self), [&](void* object) {
    total += Count::one(tally_size_of(object));
    return true;
  });
  return total;
}

TEST_P(Identity, ScatteredPinsStayPutAndTheFootprintEqualsAWalk) {
  std::vector<Node*> pinned;
  Rooted<Node> others(self);
  for (std::uint64_t i = 0; i < 500; ++i) {
    make_garbage(self, 40);
    grow_list(self, others, 1);
    pinned.push_back(new_node(self, i));
    pinned.back()->next = new_node(self, i);
    ASSERT_EQ(tally_pin(self, pinned.back()), TALLY_OK);
  }
  collect();
  EXPECT_EQ(heap.space().footprint_bytes, 1500 * sizeof(Node));
  for (std::uint64_t i = 0; i < pinned.size(); ++i) ASSERT_EQ(pinned[i]->number + pinned[i]->next->number, 2 * i);
  EXPECT_TRUE(counts_down_from(others.get(), 500));
  EXPECT_EQ(walk_totals(self), (Count{1500 * sizeof(Node), 1500}));
  for (const Node* node : pinned) ASSERT_EQ(tally_unpin(self, node), TALLY_OK);
  heap.collect();
  EXPECT_EQ(objects(), 500U);
}

TEST(Pins, AddUpAndHoldNothingButTheirObject) {
  const TestHeap heap({"--gc-stress=1", "--gc-verify"});
  const MutatorRef self(heap.self());
  const Rooted<Node> neighbour(self.get(), new_node(self.get()));
  const Rooted<Node> node(self.get(), new_node(self.get()));
  const Node* const address = node.get();
  {
    const Pin<Node> outer(self, node.get());
    {
      const Pin<Node> inner(self, node.get());
    }
    const Node* const neighbours_address = neighbour.get();
    make_garbage(self.get(), 1);
    EXPECT_EQ(node.get(), address);
    EXPECT_NE(neighbour.get(), neighbours_address);
  }
  make_garbage(self.get(), 1);
  EXPECT_NE(node.get(), address);
}

TEST_P(Identity, AHashSurvivesMovesAndCostsNoFootprint) {
  const std::vector<std::size_t> sizes = {8, 16, 24, 136, 512, 520, TALLY_MAX_SMALL_SIZE, TALLY_MAX_SMALL_SIZE + 8};
  const Rooted<Array> kept(self, new_array(self, sizes.size()));
  std::vector<std::uint64_t> hashes;
  std::uint64_t bytes = tally_size_of(kept.get());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    kept->slots()[i] = static_cast<Node*>(tally_alloc(self, kArray, sizes[i]));
    hashes.push_back(identity_hash(kept->slots()[i]));
    bytes += sizes[i];
  }
  const Node* const first = kept->slots()[0];
  for (int round = 0; round < 3; ++round) {
    round == 0 ? collect() : heap.collect(TALLY_COLLECT_COMPACT);
    EXPECT_TRUE(round != 0 || (kept->slots()[0] != first) == GetParam().moves);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      EXPECT_EQ(identity_hash(kept->slots()[i]), hashes[i]);
      EXPECT_EQ(tally_size_of(kept->slots()[i]), sizes[i]);
    }
    EXPECT_EQ(heap.stats().heap.footprint_bytes, bytes);
  }
}

TEST(Hashes, DifferAlthoughANurseryReusesItsAddresses) {
  constexpr std::size_t kCount = 200'000;
  const TestHeap heap({"--gc-nursery=copying"});
  std::set<std::uint64_t> hashes;
  std::set<const Node*> addresses;
  std::vector<int> by_low_bits(256);
  Rooted<Node> list(heap.self());
  for (std::size_t i = 0; i < kCount; ++i) {
    grow_list(heap.self(), list, 1);
    addresses.insert(list.get());
    hashes.insert(tally_identity_hash(list.get()));
    ++by_low_bits[tally_identity_hash(list.get()) % 256];
  }
  EXPECT_LT(addresses.size(), kCount * 3 / 4);
  EXPECT_EQ(hashes.size(), kCount);
  EXPECT_LT(std::ranges::max(by_low_bits), kCount / 256 * 5 / 4);
}

TEST(CompareAndSwap, ThreadsPushOntoOneOldStackAndLoseNothing) {
  constexpr std::uint64_t kEach = 20'000;
  const TestHeap heap({"--gc-nursery=copying", "--gc-verify"});
  auto* const top = static_cast<Node*>(tally_alloc_non_movable(heap.self(), kNode, sizeof(Node)));
  const Rooted<Node> root(heap.self(), top);
  heap.collect();
  heap.run_threads(3, [&](tally_mutator* self, std::size_t /*index*/) {
    for (std::uint64_t i = 1; i <= kEach; ++i) {
      Node* node = new_node(self, i);
      do {
        node->next = static_cast<Node*>(tally_load(&top->next));
      } while (MutatorRef(self).compare_and_swap(top, &Node::next, node->next, node) != node->next);
    }
  });
  heap.collect(TALLY_COLLECT_YOUNG);
  std::uint64_t sum = 0;
  for (const Node* node = top->next; node != nullptr; node = node->next) sum += node->number;
  EXPECT_EQ(sum, 3 * kEach * (kEach + 1) / 2);
}

TEST_P(Identity, AFailedSwapChangesNothingAndASwappedValueIsRemembered) {
  const tally_type box = heap.add_type({.name = "box", .values = TALLY_REF(Node, number)});
  const Rooted<Node> holder(self, tally_alloc(self, box, sizeof(Node)));
  heap.collect();
  const std::uint64_t young = address_of(new_node(self, 5));
  EXPECT_EQ(MutatorRef(self).compare_and_swap_value(holder.get(), &Node::number, 1, young), 0U);
  EXPECT_EQ(holder->number, 0U);
  EXPECT_EQ(MutatorRef(self).compare_and_swap_value(holder.get(), &Node::number, 0, young), 0U);
  collect();
  EXPECT_EQ(objects(), 2U);
}

TEST_P(Identity, EveryAddressFindsItsObjectOrNone) {
  std::mt19937 random(7);
  const Rooted<Array> kept(self, new_array(self, 3000));
  const auto make_one = [&] {
    const std::size_t size = random() % 100 == 0 ? 8 + random() % 40000 : 8 + random() % 64;
    void* object = random() % 10 == 0 ? tally_alloc_non_movable(self, kBlob, size) : tally_alloc(self, kBlob, size);
    if (random() % 4 == 0) tally_identity_hash(object);
    return static_cast<Node*>(object);
  };
  for (std::size_t i = 0; i < 6000; ++i) kept->slots()[random() % 3000] = make_one();
  collect();

  std::map<std::uintptr_t, void*> all{{address_of(kept.get()), kept.get()}};
  for (std::size_t i = 0; i < 3000; ++i) all[address_of(kept->slots()[i])] = kept->slots()[i];
  all.erase(0);
  const std::uint64_t collections = heap.gc().collections;
  for (std::size_t i = 0; i < 30000; ++i) {
    if (i % 10 == 0) {  // Into the holes, between look-ups.
      void* young = make_one();
      all[address_of(young)] = young;
    }
    const auto near = std::next(all.begin(), static_cast<std::ptrdiff_t>(random() % 64));
    const auto base = all.lower_bound(near->first + random() % (all.rbegin()->first - near->first));
    const std::uintptr_t address = (i % 2 == 0 ? near : base)->first - 100 + random() % (i % 3 == 0 ? 200000 : 400);
    const auto above = all.upper_bound(address);
    void* below = above == all.begin() ? nullptr : std::prev(above)->second;
    const bool is_inside = below != nullptr && address - address_of(below) < tally_size_of(below);
    ASSERT_EQ(find_object(MutatorRef(self), Address{address}.as()), is_inside ? below : nullptr) << i;
  }
  EXPECT_EQ(heap.gc().collections, collections);
  EXPECT_EQ(tally_find_object(self, nullptr), nullptr);
  EXPECT_EQ(tally_find_object(self, &random), nullptr);
}

TEST(Finding, TheObjectStaysInPlaceWhileOtherThreadsCollect) {
  const TestHeap heap({"--gc-nursery=copying"});
  std::atomic<bool> done = false;
  heap.run_threads(2, [&](tally_mutator* self, std::size_t index) {
    while (index == 1 && !done) tally_collect(self, TALLY_COLLECT_YOUNG);
    for (std::uint64_t i = 0; index == 0 && i < 3000; ++i) {
      const auto* found = static_cast<Node*>(tally_find_object(self, &new_node(self, i)->number));
      EXPECT_TRUE(found != nullptr && found->number == i);
    }
    done = true;
  });
}

TEST(Walking, VisitsOneTypeMakesHandlesAndStopsWhenAsked) {
  const TestHeap heap;
  const MutatorRef self(heap.self());
  Rooted<Node> list(self.get());
  grow_list(self.get(), list, 100);
  const Rooted<Array> array(self.get(), new_array(self.get(), 5000));
  make_garbage(self.get(), 100);
  std::vector<Handle<Node>> found;
  walk(self, Type<Node>{kNode}, [&](Node* node) { return static_cast<bool>(found.emplace_back(self, node)); });
  heap.collect(TALLY_COLLECT_COMPACT);
  std::uint64_t sum = 0;
  for (const auto& node : found) sum += node->number;
  EXPECT_EQ(sum, 5050U);
  int visits = 0;
  walk(self, [&](void*) { return ++visits < 3; });
  EXPECT_EQ(visits, 3);
}

}  // namespace
}  // namespace tally::test
