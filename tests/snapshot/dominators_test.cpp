// The analyses against their definitions, worked out by brute force.
#include <algorithm>
#include <random>

#include "retained/heap_growth.h"
#include "retained/root_paths.h"
#include "support.h"

namespace tally::test {
namespace {

using PlainGraph = std::vector<PlainNode>;
constexpr std::uint32_t kFar = UINT32_MAX;

// From the root, without passing through `removed`.
std::vector<std::uint32_t> distances(const PlainGraph& graph, std::uint32_t removed = kFar) {
  std::vector<std::uint32_t> found(graph.size(), kFar);
  if (removed == 0) return found;
  found[0] = 0;
  std::vector<std::uint32_t> queue{0};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::uint32_t node = queue[next];
    for (const PlainEdge& edge : graph[node].edges) {
      if (edge.kind == PlainEdge::kWeak || (edge.kind == PlainEdge::kShortcut && node != 0)) continue;
      if (edge.to == removed || found[edge.to] != kFar) continue;
      found[edge.to] = found[node] + 1;
      queue.push_back(edge.to);
    }
  }
  return found;
}

// Some are deep, with mostly short edges, and some are shallow.
PlainGraph random_graph(std::mt19937& random) {
  PlainGraph graph(1 + random() % 60);
  const std::size_t reach = random() % 2 == 0 ? 7 : graph.size();
  const std::size_t most_edges = 2 + random() % 4;
  for (std::uint32_t node = 0; node < graph.size(); ++node) {
    graph[node] = {node == 0 ? 0 : static_cast<std::int64_t>(1 + random() % 1000), static_cast<int>(random() % 4)};
    for (std::size_t edges = random() % most_edges + (node < 3 ? 1 : 0); edges > 0; --edges) {
      const std::size_t to = (node + 4 * graph.size() - 2 + random() % reach) % graph.size();
      graph[node].edges.push_back(
          {static_cast<std::uint32_t>(to), PlainEdge::Kind(random() % 3 == 0 ? random() % 4 : 1)});
    }
  }
  return graph;
}

tool::Retention retention_of(const PlainGraph& graph) {
  return tool::Retention(tool::read_snapshot({"snapshot", snapshot_text(graph)}));
}

TEST(Dominators, EqualThoseFoundByRemovingEachNode) {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    const PlainGraph graph = random_graph(random);
    const tool::Retention found = retention_of(graph);
    const tool::RootPaths paths(found.graph);
    const std::vector<std::uint32_t> whole = distances(graph);
    std::int64_t unreachable = 0;
    for (NodeIndex node = 0; node < graph.size(); ++node) {
      const auto place = found.tree.place_of(node);
      const std::optional<tool::RootPath> path = paths.to(node);
      ASSERT_EQ(path ? path->length : kFar, whole[node]) << round;
      ASSERT_EQ(place >= found.tree.reachable_end(), whole[node] == kFar) << round;
      unreachable += whole[node] == kFar ? graph[node].size : 0;
      if (whole[node] == kFar || node == 0) continue;

      const std::vector<std::uint32_t> without = distances(graph, node);
      std::int64_t retained = 0;
      for (NodeIndex other = 0; other < graph.size(); ++other) {
        const bool is_lost = whole[other] != kFar && without[other] == kFar;
        const auto other_place = found.tree.place_of(other);
        ASSERT_EQ(other_place >= place && other_place < found.tree.end_of(place), is_lost) << round;
        if (is_lost && other != node) {
          ASSERT_GE(found.tree.parent_of(other_place), place) << round;
        }
        retained += is_lost ? graph[other].size : 0;
      }
      ASSERT_EQ(found.retained_by(node), retained) << round;
      ASSERT_GT(found.tree.end_of(found.tree.parent_of(place)), place) << round;
    }
    ASSERT_EQ(found.unreachable_bytes(), unreachable) << round;
  }
}

TEST(Dominators, ATypeRetainsWhatAnyOfItsObjectsDoes) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    const PlainGraph graph = random_graph(random);
    const tool::Retention found = retention_of(graph);
    for (const tool::TypeTotal& type : found.types) {
      std::int64_t retained = 0;
      for (NodeIndex node = 1; node < graph.size(); ++node) {
        auto place = found.tree.place_of(node);
        while (place != 0 && found.graph.type_of(found.tree.node_at(place)) != type.type) {
          place = found.tree.parent_of(place);
        }
        retained += place != 0 ? graph[node].size : 0;
      }
      ASSERT_EQ(type.retained, retained) << round;
    }
  }
}

// A recursive search would overflow the stack, and one that is quadratic would meet the watchdog.
TEST(Dominators, ALongListThatIsLinkedBothWaysIsKnownByItsHead) {
  constexpr std::uint32_t kLength = 200'000;
  PlainGraph graph{{0, 0, {{1}}}, {8, 1, {{2}}}};
  for (std::uint32_t node = 2; node < kLength + 2; ++node) graph.push_back({16, 0, {{node + 1}, {node - 1}, {2}}});
  graph.back().edges.erase(graph.back().edges.begin());
  const tool::Retention found = retention_of(graph);

  const std::vector<tool::Holder> holders = found.holders(found.sizes);
  ASSERT_EQ(holders.size(), 1U);
  EXPECT_EQ(holders[0].node, 2U);
  EXPECT_EQ(holders[0].bytes, 16 * kLength);
  const auto retained = [&](auto place) { return found.sizes.retained(place); };
  EXPECT_EQ(found.rank(10, false, retained).size(), 1 + tool::Retention::kLinkDepth);
  EXPECT_EQ(found.rank(10, true, retained).back().node, 10U);

  const tool::RootPath path = *tool::RootPaths(found.graph).to(kLength + 1);
  ASSERT_EQ(path.steps.size(), 2U);
  EXPECT_EQ(path.steps[1].repeats, kLength);
}

// The plain form of Semi-NCA climbs the whole chain for each tooth.
TEST(Dominators, ACombWhoseTeethTheRootAlsoHoldsIsNotQuadratic) {
  constexpr std::uint32_t kTeeth = 150'000;
  PlainGraph graph(2 * kTeeth + 1, {8});
  for (std::uint32_t node = 0; node < kTeeth; ++node) graph[node].edges.push_back({node + 1});
  for (std::uint32_t tooth = kTeeth + 1; tooth < graph.size(); ++tooth) {
    for (const std::uint32_t holder : {0U, kTeeth}) graph[holder].edges.push_back({tooth});
  }
  EXPECT_EQ(retention_of(graph).retained_by(1), 8 * kTeeth);
}

TEST(Paths, ALongOneKeepsItsEndsAndCountsTheRest) {
  PlainGraph graph(1001);
  for (std::uint32_t node = 0; node < 1000; ++node) graph[node] = {8, static_cast<int>(node % 3), {{node + 1}}};
  const HeapGraph read = tool::read_snapshot({"snapshot", snapshot_text(graph)});
  const tool::RootPath path = *tool::RootPaths(read).to(999);
  ASSERT_EQ(path.steps.size(), 24U);
  EXPECT_EQ(path.omitted, 975U);
  EXPECT_EQ(std::vector({path.steps[0].node, path.steps[11].node, path.steps[12].node, path.steps[23].node}),
            std::vector({1U, 12U, 988U, 999U}));
}

TEST(Growth, NamesTheHolderOfWhatIsNewAndNotTheLargest) {
  PlainGraph graph{{0, 0, {{1}, {2}}}, {100'000, 0}, {10, 1, {{3}}}, {50, 2}};
  const tool::HeapBaseline base(retention_of(graph));
  graph[3].type = 3;  // Another object, whose id is the same by chance.
  for (std::uint32_t node = 4; node < 24; ++node) {
    graph[2].edges.push_back({node});
    graph.push_back({50, 3});
  }
  const tool::Retention now = retention_of(graph);
  const tool::HeapGrowth growth(base, now, 10, false);

  EXPECT_EQ(std::vector({growth.objects, growth.bytes, growth.new_objects, growth.new_bytes}),
            (std::vector<std::int64_t>{20, 1000, 21, 1050}));
  ASSERT_EQ(growth.holders.size(), 1U);
  EXPECT_EQ(growth.holders[0].node, 2U);
  ASSERT_EQ(growth.grown.size(), 1U);
  EXPECT_EQ(growth.grown[0].score, 1000);
  std::string types;
  for (const tool::TypeChange& type : growth.types) {
    types += type.name + ':' + std::to_string(type.bytes) + '/' + std::to_string(type.freed_objects()) + ' ';
  }
  EXPECT_EQ(types, "D:1050/0 C:-50/1 ");
}

}  // namespace
}  // namespace tally::test
