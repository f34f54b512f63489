#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <span>
#include <tally/snapshot.hpp>

#include "support.h"

namespace tally::test {
namespace {

using Lines = std::vector<std::string>;

Lines sorted(Lines lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

std::string numbered(std::uint64_t number) { return "(number):" + std::to_string(number); }

std::map<std::string, std::uint32_t> ids_by_name(const HeapGraph& graph) {
  std::map<std::string, std::uint32_t> ids;
  for (NodeIndex node = 0; node < graph.node_count(); ++node) ids[name_of(graph, node)] = graph.ids[node];
  EXPECT_EQ(std::set(graph.ids.begin(), graph.ids.end()).size(), graph.node_count());
  return ids;
}

// Nodes of every space and of many sizes, some with a stored hash, in a heap that has holes. The second round needs the
// barrier, whose bits the first snapshot borrowed.
TEST(Snapshot, HasEachObjectAndReferenceOfARandomGraph) {
  constexpr std::size_t kCount = 6000;
  const TestHeap heap({"--gc-verify"});
  tally_mutator* self = heap.self();
  label_nodes(heap.get());
  const Rooted<Array> all(self, new_array(self, kCount));
  std::mt19937 random(4);
  std::uint64_t next_number = 0;
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = round; i < kCount; i += 1 + round) {
      const std::size_t size = random() % 500 == 0 ? 20'000 : sizeof(Node) + random() % 200 * 8;
      auto* node = static_cast<Node*>((random() % 9 == 0 ? tally_alloc_non_movable : tally_alloc)(self, kNode, size));
      node->number = next_number++;
      if (random() % 5 == 0) tally_identity_hash(node);
      tally_store(self, all.get(), &all->slots()[i], node);
      make_garbage(self, random() % 3);
    }
    for (Node* node : std::span(all->slots(), kCount)) {
      tally_store(self, node, &node->next, all->slots()[random() % kCount]);
      tally_store(self, node, &node->other, random() % 2 == 0 ? nullptr : all->slots()[random() % kCount]);
    }
    heap.collect(round == 0 ? TALLY_COLLECT_COMPACT : TALLY_COLLECT_YOUNG);
    const HeapGraph graph = snapshot_of(self);

    Lines expected{"(Scoped roots) -0-> array"};
    std::map<std::string, std::int64_t> sizes{{"array", Array::size_for(kCount)}};
    for (std::size_t i = 0; i < kCount; ++i) {
      const Node* node = all->slots()[i];
      const std::string name = numbered(node->number);
      sizes[name] = static_cast<std::int64_t>(tally_size_of(node));
      expected.push_back("array -" + std::to_string(i) + "-> " + name);
      expected.push_back(name + " -0-> " + numbered(node->next->number));
      if (node->other != nullptr) expected.push_back(name + " -1-> " + numbered(node->other->number));
    }
    ASSERT_TRUE(edges_to_objects(graph) == sorted(expected));
    std::uint64_t total = 0;
    for (NodeIndex node = 0; node < graph.node_count(); ++node) {
      ASSERT_EQ(graph.sizes[node], sizes[name_of(graph, node)]);
      total += graph.sizes[node];
    }
    EXPECT_EQ(total, heap.stats().heap.footprint_bytes);
  }
}

TEST(Snapshot, IdsFollowMovesAndAreNotReused) {
  constexpr std::size_t kCount = 5000;
  const TestHeap heap;
  tally_mutator* self = heap.self();
  label_nodes(heap.get());
  const Rooted<Array> all(self, new_array(self, kCount));
  std::map<std::string, std::uint32_t> known;
  std::set<std::uint32_t> used;
  for (std::size_t round = 0; round < 4; ++round) {
    for (std::size_t i = 0; i < kCount; ++i) {
      if (round == 0 || i % 7 > round) store_new_node(self, all, i, round * kCount + i);
      make_garbage(self, 20);
    }
    const std::uint64_t moved = heap.space().moved_objects;
    heap.collect(TALLY_COLLECT_COMPACT);
    ASSERT_GT(heap.space().moved_objects, moved);
    const bool keeps = round != 2;
    const HeapGraph graph = snapshot_of(self, keeps ? 0 : TALLY_SNAPSHOT_FORGET_IDS);
    EXPECT_EQ(graph.origin->keeps_ids, keeps);
    for (const auto& [name, id] : ids_by_name(graph)) {
      const bool is_fresh = used.insert(id).second;
      ASSERT_TRUE(known.contains(name) ? known[name] == id : is_fresh) << name;
      if (keeps) known[name] = id;
    }
  }
}

TEST(Snapshot, TheTableOfIdsTakesTwelveBytesForEachLiveObject) {
  constexpr std::size_t kCount = 100'000;
  const TestHeap heap({"--mem-idle=off"});
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, kCount);
  const auto metadata = [&] {
    heap.collect();
    return static_cast<double>(heap.space(TALLY_SPACE_METADATA).footprint_bytes);
  };
  const double before = metadata();
  std::ignore = snapshot_of(heap.self());
  EXPECT_NEAR(metadata() - before, 12.0 * kCount, 70'000);
  list.set(nullptr);
  EXPECT_LE(metadata(), before + 1000);
}

TEST(Snapshot, ShowsEachKindOfRoot) {
  const TestHeap heap;
  tally_mutator* self = heap.self();
  label_nodes(heap.get());
  std::array<Node*, 4> slots{};
  const tally_roots_fn visit = [](tally_visitor* visitor, void* slot) { tally_visit(visitor, slot); };
  require(tally_roots_add(heap.get(), visit, slots.data()) == TALLY_OK);
  tally_stack_roots_set(self, visit, &slots[1]);
  const tally_stack_info fiber{.roots = visit, .data = &slots[2]};
  require(tally_stack_new(self, &fiber) != nullptr);
  require(tally_scan_range_add(heap.get(), &slots[3], sizeof slots[3]) == TALLY_OK);
  for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = new_node(self, i);
  const Rooted<Node> scoped(self, new_node(self, 4));
  tally_handle_new(self, new_node(self, 5));
  tally_pin(self, new_node(self, 6));
  tally_finalizer_add(self, new_node(self, 7), [](tally_mutator*, void*, void*) {}, nullptr);
  tally_weak_new(self, scoped.get());

  EXPECT_EQ(
      edges_to_objects(snapshot_of(self)),
      sorted({"(Root callbacks) -0-> (number):0", "(VM stacks) -0-> (number):1", "(Fibers and code) -0-> (number):2",
              "(Pins and conservative roots) -1-> (number):3", "(Scoped roots) -0-> (number):4",
              "(Handles) -0-> (number):5", "(Pins and conservative roots) -0-> (number):6",
              "(Finalizer queue) -0-> (number):7", "(Weak handles and finalizers) ~object~> (number):4"}));
}

TEST(Snapshot, AKeyHoldsItsValuesAndAnOwnerItsStackAndExternalBytes) {
  struct Entry {
    tally_header header;
    tally_weak_link link;
    Node *key, *value;
  };
  const TestHeap heap({"--gc-trigger=never"});
  tally_mutator* self = heap.self();
  label_nodes(heap.get());
  constexpr std::uint64_t kKey = TALLY_REF(Entry, key);
  constexpr std::uint64_t kValue = TALLY_REF(Entry, value);
  const tally_type ephemeron =
      heap.add_type({.name = "entry", .refs = kKey | kValue, .weak = kKey, .dependents = kValue});
  const tally_type weak = heap.add_type({.name = "weak", .refs = kKey | kValue, .weak = kKey});
  const Rooted<Array> all(self, new_array(self, 5));
  Node* key = all->slots()[0] = new_node(self, 0);
  Node outside{};
  const auto add = [&](std::size_t place, tally_type type, Node* its_key) {
    auto* entry = static_cast<Entry*>(tally_alloc(self, type, sizeof(Entry)));
    *entry = {entry->header, {}, its_key, new_node(self, place)};
    all->slots()[place] = static_cast<Node*>(static_cast<void*>(entry));
  };
  add(1, ephemeron, key);
  add(2, ephemeron, new_node(self, 99));
  add(3, ephemeron, &outside);
  add(4, weak, key);
  Node* parked = new_node(self, 5);
  const tally_stack_info fiber{
      .roots = [](tally_visitor* visitor, void* slot) { tally_visit(visitor, slot); }, .data = &parked, .owner = key};
  require(tally_stack_new(self, &fiber) != nullptr);
  for (const std::size_t bytes : {1000, 234})
    require(tally_external_tie(self, key, bytes, nullptr, nullptr) != nullptr);

  const HeapGraph graph = snapshot_of(self);
  EXPECT_EQ(edges_to_objects(graph),
            sorted({"(Scoped roots) -0-> array", "array -0-> (number):0", "array -1-> entry", "array -2-> entry",
                    "array -3-> entry", "array -4-> weak", "entry ~key~> (number):0", "entry ~value~> (number):1",
                    "(number):0 -(value of an ephemeron with this key)-> (number):1", "entry -2-> (number):3",
                    "weak ~key~> (number):0", "weak -2-> (number):4",
                    "(number):0 -(held by its stack or code)-> (number):5", "(number):0 -(external)-> (external)"}));
  EXPECT_EQ(graph.sizes.back(), 1234);
  EXPECT_EQ(ids_by_name(snapshot_of(self)), ids_by_name(graph));
}

TEST(Snapshot, HasTheNamesThatTheVmGives) {
  static const std::string kOdd = "a\"\\\n\x01é😀";
  const TestHeap heap;
  tally_mutator* self = heap.self();
  Rooted<Node> list(self);
  grow_list(self, list, 3);
  tally_store(self, list.get(), &list->other, list.get());
  tally_handle* handle = tally_handle_new(self, list->next);
  const auto name_object = [](const void* object, tally_name* name, void*) {
    const std::uint64_t number = static_cast<const Node*>(object)->number;
    if (number == 3) add_to_name(name, kOdd);
    if (number != 1) return TALLY_OBJECT_PLAIN;
    while (add_to_name(name, "€")) {
    }
    return TALLY_OBJECT_STRING;
  };
  const auto name_field = [](const void*, std::size_t offset, const void*, tally_name* name, void*) {
    if (offset == offsetof(Node, next)) add_to_name(name, "next");
    tally_name_set_index(name, 7);
  };
  const auto name_root = [](const void* slot, const void*, tally_name* name, void* wanted) {
    if (slot == wanted) add_to_name(name, "mine");
  };
  std::string cut;
  for (int i = 0; i < TALLY_NAME_BYTES / 3; ++i) cut += "€";
  {
    const SnapshotNames names(heap.get(), {name_object, name_field, name_root, handle});
    EXPECT_EQ(edges_to_objects(snapshot_of(self)),
              sorted({"root -mine-> node", "(Scoped roots) -0-> " + kOdd, kOdd + " -7-> " + kOdd,
                      kOdd + " -next-> node", "node -next-> (string):" + cut}));
  }
  EXPECT_EQ(edges_to_objects(snapshot_of(self))[0], "(Handles) -0-> node");
}

TEST(Snapshot, FailsWithACauseAndLeavesTheHeapWhole) {
  const TestHeap heap({"--gc-verify"});
  tally_mutator* self = heap.self();
  Rooted<Node> list(self);
  grow_list(self, list, 20'000);
  const auto expect_failure = [&](tally_status got, tally_status status, const char* message) {
    EXPECT_EQ(got, status) << message;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, tally_last_error());
  };
  expect_failure(tally_snapshot_write(self, "/dev/full", 0), TALLY_ERROR_IO, "/dev/full: No space left on device");
  expect_failure(tally_snapshot_write(self, "/dev/null/x", 0), TALLY_ERROR_IO, "Not a directory");
  expect_failure(tally_snapshot_write(self, nullptr, 0), TALLY_ERROR_INVALID, "no path");
  expect_failure(tally_snapshot_write(self, "/dev/null", 2), TALLY_ERROR_INVALID, "flags 0x2");
  expect_failure(tally_snapshot_stream(self, nullptr, nullptr, 0), TALLY_ERROR_INVALID, "sink is null");
  int pieces = 0;
  EXPECT_FALSE(stream_snapshot(MutatorRef(self), [&](std::string_view) { return ++pieces < 2; }));
  EXPECT_EQ(pieces, 2);
  {
    int calls = 0;
    const auto unsteady = [](const void*, tally_name* name, void* count) {
      if (++*static_cast<int*>(count) < 10) add_to_name(name, "label");
      return TALLY_OBJECT_STRING;
    };
    const SnapshotNames names(heap.get(), {.object = unsteady, .data = &calls});
    expect_failure(tally_snapshot_write(self, "/dev/null", 0), TALLY_ERROR_INVALID, "different answers");
  }
  EXPECT_EQ(edges_to_objects(snapshot_of(self)).size(), 20'000U);
}

TEST(Snapshot, ThreadsTakeThemWhileOthersAllocate) {
  const TestHeap heap({}, TALLY_SCAN_THREADS);
  heap.run_threads(3, [&](tally_mutator* self, std::size_t) {
    Rooted<Node> list(self);
    for (std::size_t round = 1; round <= 5; ++round) {
      grow_list(self, list, 500);
      make_garbage(self, 5000);
      EXPECT_GE(edges_to_objects(snapshot_of(self)).size(), 500 * round);
    }
    EXPECT_TRUE(counts_down_from(list.get(), 2500));
  });
}

}  // namespace
}  // namespace tally::test
