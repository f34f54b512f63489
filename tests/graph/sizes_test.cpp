// The size algorithm, on outlines that the tests write.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "graph/support.h"

namespace tally::test {
namespace {

using Declared = graph::Outline::Node;

Declared owner(std::string name, std::optional<std::uint64_t> size, std::string target, std::uint32_t importance = 0) {
  return {.name = std::move(name), .size = size, .target = std::move(target), .importance = importance};
}
Declared weak(Declared node) {
  node.is_weak = true;
  return node;
}
graph::Graph graph_of(std::vector<Declared> nodes) { return graph::Graph({std::move(nodes), {}}); }

struct SizeCase {
  const char* title;
  std::vector<Declared> nodes;
  std::uint64_t total;
  const char* sizes;
  const char* problems = "";
};

void check_cases(const std::vector<SizeCase>& cases) {
  for (const SizeCase& one : cases) {
    const graph::Graph sized = graph_of(one.nodes);
    EXPECT_EQ(fmt::format("{} | {}/{} | {}", sizes_in(sized), sized[0].size, sized[0].effective, problems_in(sized)),
              fmt::format("{} | {}/{} | {}", one.sizes, one.total, one.total, one.problems))
        << one.title;
  }
}

// The numbers are those that Perfetto's own graph processor gives.
TEST(GraphSizes, AgreeWithPerfettosWorkedExamples) {
  const std::vector<Declared> first = {{"c1", 600}, {"c2/c1", 10},  owner("c2/c2", 10, "c3/c2"),
                                       {"c3", 600}, {"c3/c1", 256}, {"c3/c2", 256}};
  check_cases({
      {"A", first, 1210, "c1 600/600, c2 20/20, c2/c1 10/10, c2/c2 10/10, c3 600/590, c3/c1 256/256, c3/c2 256/246"},
      {"B",
       {{"t", 10}, owner("o1", 6, "t", 2), owner("o2", 7, "t", 2), owner("o3", 5, "t", 1), owner("o4", 8, "t", 0)},
       10,
       "o1 6/3, o2 7/4, o3 5/0, o4 8/1, t 10/2"},
      {"C", {owner("p1", 4, "p2"), {"p1/c", 4}, {"p2", 5}, {"p2/c", 5}}, 5, "p1 4/4, p1/c 4/4, p2 5/1, p2/c 5/1"},
  });
  const graph::Graph sized = graph_of(first);
  EXPECT_EQ(node_in(sized, "c3").rest_size, 88);
  EXPECT_EQ(node_in(sized, "c3").rest_effective, 88);
}

TEST(GraphSizes, CountEachByteOnce) {
  check_cases({
      {"thirds lose nothing",
       {{"t", 100}, owner("a", 100, "t"), owner("b", 100, "t"), owner("c", 100, "t")},
       100,
       "a 100/33, b 100/33, c 100/34, t 100/0"},
      {"a chain passes on the share that it got",
       {{"t", 8}, owner("m", 8, "t"), owner("rival", 8, "t"), owner("o", 6, "m")},
       8,
       "m 8/1, o 6/3, rival 8/4, t 8/0"},
      {"the owner of a child comes before that of its parent",
       {{"t/c", 10}, owner("near", 8, "t/c"), owner("far", 10, "t", 9)},
       10,
       "far 10/2, near 8/8, t 10/0, t/c 10/0"},
      {"ownership inside a target",
       {{"t/y", 10}, owner("t/a", 10, "t/y"), owner("t/b", 10, "t/y"), owner("o", 6, "t")},
       10,
       "o 6/6, t 10/4, t/a 10/2, t/b 10/2, t/y 10/0"},
      {"a target with no size", {{"t"}, owner("a", 3, "t", 1), owner("b", 7, "t")}, 7, "a 3/3, b 7/4, t 7/0"},
      {"names that share a beginning",
       {{"a/b", 1}, {"a-b", 2}, {"a", 5}, {"ab/c", 4}},
       11,
       "a 5/5, a/b 1/1, a-b 2/2, ab 4/4, ab/c 4/4"},
      {"nothing", {}, 0, ""},
  });
}

TEST(GraphSizes, DropWeakNodesUnlessSomeoneVouchesForThem) {
  check_cases({
      {"with children, owners, theirs, and implied parents",
       {weak({"i/w", 4}), {"i/w/c", 2}, owner("o/a", 1, "i/w/c"), owner("p", 1, "o"), {"kept", 9}, weak({"kept/w", 1})},
       9,
       "kept 9/9"},
      {"a strong one saves it, and leads", {weak({"w", 4}), {"w", 6}, owner("o", 1, "w")}, 6, "o 1/1, w 6/5"},
      {"a weak owner leaves its target", {{"t", 4}, weak(owner("o", 4, "t"))}, 4, "t 4/4"},
      {"shared nodes merge", {{"global/s"}, {"global/s", 4}, {"global/s", 5}}, 4, "global 4/4, global/s 4/4"},
  });
}

TEST(GraphSizes, NameEachMistakeAndKeepTheRest) {
  check_cases({
      {"cycle",
       {owner("a", 5, "b"), owner("b", 5, "c"), owner("c", 5, "a"), {"z", 1}},
       6,
       "a 5/5, b 5/0, c 5/0, z 1/1",
       "ownership cycle: 'a' owns 'b', 'b' owns 'c', 'c' owns 'a'; the last edge is dropped"},
      {"itself", {owner("a", 5, "a")}, 5, "a 5/5", "ownership cycle: 'a' owns 'a'; the last edge is dropped"},
      {"its child",
       {owner("a", 5, "a/b"), {"a/b", 5}},
       5,
       "a 5/5, a/b 5/5",
       "ownership cycle: 'a' owns 'a/b'; the last edge is dropped"},
      {"its parent",
       {owner("a/b", 5, "a")},
       5,
       "a 5/5, a/b 5/5",
       "ownership cycle: 'a/b' owns 'a'; the last edge is dropped"},
      {"through the tree",
       {owner("a/x", 5, "b"), owner("b/y", 5, "a")},
       5,
       "a 5/5, a/x 5/5, b 5/0, b/y 5/0",
       "ownership cycle: 'a/x' owns 'b', 'b/y' owns 'a'; the last edge is dropped"},
      {"duplicate", {{"a", 5}, {"a", 7}}, 5, "a 5/5", "duplicate node 'a': only the first is kept"},
      {"no target", {owner("a", 5, "b")}, 5, "a 5/5", "edge to nothing: 'a' owns 'b', which does not exist"},
      {"large child",
       {{"a", 5}, {"a/b", 1}, {"a/c", 7}},
       8,
       "a 8/8, a/b 1/1, a/c 7/7",
       "children larger than their parent: 'a' is raised from 5 to 8 bytes; 'a/c' has 7"},
      {"large owner",
       {{"t", 5}, owner("a", 7, "t")},
       5,
       "a 7/5, t 5/0",
       "owner larger than its target: 'a' has 7 bytes, but 't' only 5"},
      {"a size that went below zero",
       {{"a", UINT64_MAX - 7}, {"b", 1}},
       1,
       "a 0/0, b 1/1",
       "impossible size: the 18446744073709551608 bytes of 'a' are left out"},
  });
}

TEST(GraphSizes, AddUpEntriesWithoutCountingAnOwnerTwice) {
  const auto counted = [](Declared node, std::uint64_t objects) {
    node.entries.push_back({std::string(graph::kObjectCount), graph::Unit::kCount, objects});
    return node;
  };
  const graph::Graph sized = graph_of({counted({"top/a/x"}, 1), counted({"top/a/y"}, 2), counted({"top/b"}, 10),
                                       counted({"top/b/x"}, 4), counted(owner("top/c/x", {}, "top/b"), 100)});
  EXPECT_EQ(figure_of(node_in(sized, "top/a")), 3);
  EXPECT_EQ(figure_of(node_in(sized, "top/b")), 10);
  EXPECT_EQ(figure_of(node_in(sized, "top/c")), 100);
  EXPECT_EQ(figure_of(node_in(sized, "top")), 13);
}

std::string random_name(std::mt19937_64& random, std::string name) {
  for (auto parts = random() % 3; parts > 0; --parts) name += fmt::format("/{}", random() % 3);
  return name;
}

// Any shape at all: cycles, duplicates, weak nodes, lost edges, and sizes from nothing to near the limit.
TEST(GraphSizes, AddUpExactlyOnRandomGraphs) {
  int edges = 0;
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Declared> nodes(1 + random() % 40);
    const auto shift = std::array{60, 54, 30, 5}[seed % 4];
    for (Declared& node : nodes) {
      node.name = random_name(random, std::to_string(random() % 6));
      if (random() % 4 != 0) node.size = random() >> shift;
      node.importance = random() % 3;
      node.is_weak = random() % 40 == 0;
    }
    for (Declared& node : nodes) {
      if (random() % 2 == 0) node.target = nodes[random() % nodes.size()].name;
    }
    const graph::Graph sized = graph_of(nodes);

    std::uint64_t all_effective = 0;
    std::uint64_t real_bytes = 0;  // Of the nodes beneath no owner.
    for (graph::Index index = 0; index < sized.nodes().size(); ++index) {
      const graph::Node& node = sized[index];
      std::uint64_t of_children = 0;
      graph::for_each_child(sized.nodes(), index, [&](graph::Index child) { of_children += sized[child].effective; });
      ASSERT_TRUE(node.effective == of_children + node.rest_effective && node.effective <= node.size &&
                  node.rest_effective <= node.rest_size)
          << seed << ' ' << node.name;
      const auto owns_it = [&](const graph::Node& other) {
        return other.target != 0 && graph::is_within(node.name, other.name);
      };
      if (std::ranges::none_of(sized.nodes(), owns_it)) real_bytes += node.rest_size;
      all_effective += node.rest_effective;
      edges += static_cast<int>(node.target != 0);
    }
    ASSERT_TRUE(all_effective == sized[0].size && real_bytes == sized[0].size) << seed;
  }
  EXPECT_GT(edges, 5000);
}

// The method of coefficients in floating point, as Perfetto describes it, where whole trees own leaves.
class CoefficientOracle {
 public:
  explicit CoefficientOracle(const std::vector<Declared>& nodes) : nodes_(nodes) {}

  // `top` is a tree's name, and `size` that of one of its leaves.
  double effective(const std::string& top, const std::string& leaf, double size) {
    return size * cumulative_owning(top) * shares(leaf).owned;
  }

 private:
  struct Shares {
    std::map<std::string, double> owning;
    double owned = 1;
  };

  const Declared& named(const std::string& name) { return *std::ranges::find(nodes_, name, &Declared::name); }

  double cumulative_owning(const std::string& top) {
    const std::string& target = named(top).target;
    return target.empty() ? 1 : shares(target).owning[top] * cumulative_owning(target.substr(0, target.find('/')));
  }

  Shares shares(const std::string& target) {
    std::map<std::uint32_t, std::multimap<double, std::string>, std::greater<>> groups;
    for (const Declared& node : nodes_) {
      if (node.target == target) groups[node.importance].emplace(*node.size, node.name);
    }
    Shares result;
    double taken = 0;
    for (const auto& [importance, group] : groups) {
      double share = 0;
      auto left = static_cast<double>(group.size());
      for (const auto& [size, name] : group) {
        share += std::max(size - taken, 0.0) / left--;
        taken = std::max(taken, size);
        result.owning[name] = share / size;
      }
    }
    result.owned = 1 - taken / static_cast<double>(*named(target).size);
    return result;
  }

  const std::vector<Declared>& nodes_;
};

TEST(GraphSizes, StayWithinRoundingOfTheCoefficientMethod) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Declared> nodes;
    std::vector<Declared> leaves;
    for (int tree = 0; tree < 10; ++tree) {
      Declared top{std::to_string(tree), 1'000'000'000};
      if (tree > 1) {
        const Declared& target = leaves[random() % leaves.size()];
        top = owner(top.name, *target.size - random() % (*target.size / 2), target.name, random() % 2);
      }
      const std::uint64_t first = *top.size / 3 + random() % (*top.size / 3);
      leaves.push_back({top.name + "/a", first});
      leaves.push_back({top.name + "/b", *top.size - first});
      nodes.push_back(top);
    }
    nodes.insert(nodes.end(), leaves.begin(), leaves.end());
    const graph::Graph sized = graph_of(nodes);
    ASSERT_EQ(problems_in(sized), "");
    CoefficientOracle oracle(nodes);
    for (const Declared& leaf : leaves) {
      const double expected = oracle.effective(leaf.name.substr(0, 1), leaf.name, static_cast<double>(*leaf.size));
      ASSERT_NEAR(static_cast<double>(node_in(sized, leaf.name).effective), expected, 4) << seed << ' ' << leaf.name;
    }
  }
}

TEST(GraphSizes, TakeALongRingOfOwnersWithNoRecursion) {
  constexpr int kLength = 50'000;
  std::vector<Declared> nodes;
  nodes.reserve(kLength);
  for (int link = 0; link < kLength; ++link) {
    nodes.push_back(owner(std::to_string(link), 8, std::to_string((link + 1) % kLength)));
  }
  const graph::Graph sized = graph_of(std::move(nodes));
  EXPECT_EQ(sized[0].effective, 8);
  EXPECT_EQ(node_in(sized, "0").effective, 8);
  EXPECT_TRUE(problems_in(sized).ends_with("'49999' owns '0'; the last edge is dropped")) << problems_in(sized);
}

}  // namespace
}  // namespace tally::test
