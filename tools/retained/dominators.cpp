// Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in a Flowgraph" (1979), with simple linking: O(m log n)
// on any graph. Nothing recurses, so a chain may be as long as the heap.
#include "retained/dominators.h"

#include <algorithm>
#include <utility>

namespace tally::tool {
namespace {

// Nodes are ranked in the order of a depth-first search, and everything here goes by rank.
class DominatorSearch {
 public:
  using Rank = std::uint32_t;
  static constexpr Rank kNone = UINT32_MAX;

  explicit DominatorSearch(const HeapGraph& graph) : graph_(graph) {
    ranks.resize(graph.node_count(), kNone);
    vertices_.reserve(graph.node_count());
    entries_.reserve(graph.targets.size());
    stack_.reserve(graph.node_count());
    search_from(HeapGraph::kRoot);
    reachable = vertices_.size();
    if (reachable < graph.node_count()) search_unreachable();
    stack_ = Column<Visit>();
  }

  // The immediate dominator of each rank, which is a lower one.
  Column<Rank> find_dominators() {
    Column<Rank> dominators(vertices_.size());
    // The vertices above `rank` are linked. One that waits for its semidominator is chained through `dominators`.
    for (Rank rank = vertices_.size(); rank-- > 0;) {
      Vertex& vertex = vertices_[rank];
      for (Rank waiting = vertex.first_waiting; waiting != kNone;) {
        const Rank best = evaluate(waiting, rank);
        waiting = std::exchange(dominators[waiting], vertices_[best].semi < rank ? best : rank);
      }
      for (std::uint32_t entry = vertex.first_entry; entry != kNone; entry = entries_[entry].next) {
        vertex.semi = std::min(vertex.semi, vertices_[evaluate(entries_[entry].from, rank)].semi);
      }
      dominators[rank] =
          vertex.semi == vertex.ancestor ? vertex.semi : std::exchange(vertices_[vertex.semi].first_waiting, rank);
    }
    for (Rank rank = 1; rank < vertices_.size(); ++rank) {
      if (dominators[rank] != vertices_[rank].semi) dominators[rank] = dominators[dominators[rank]];
    }
    vertices_ = Column<Vertex>();
    entries_ = Column<Entry>();
    return dominators;
  }

  Column<Rank> ranks;  // By node.
  Rank reachable = 0;

 private:
  struct Vertex {
    Rank ancestor;  // Its parent in the search, until the path is compressed.
    Rank semi;
    Rank best;  // The one with the least `semi` from here up to `ancestor`, less that.
    Rank first_waiting = kNone;
    std::uint32_t first_entry = kNone;
  };
  // An edge from a higher rank. One from a lower rank only lowers `semi`, so it is not kept.
  struct Entry {
    Rank from;
    std::uint32_t next;
  };
  struct Visit {
    NodeIndex node;
    EdgeIndex next_edge;
  };

  void begin_visit(NodeIndex node, Rank parent) {
    ranks[node] = vertices_.size();
    vertices_.push_back({parent, parent, ranks[node]});
    stack_.push_back({node, graph_.first_edges[node]});
    const EdgeIndex end = std::min(graph_.first_edges[node + 1], graph_.first_edges[node] + kPrefetchedEdges);
    for (EdgeIndex edge = graph_.first_edges[node]; edge < end; ++edge) {
      __builtin_prefetch(&ranks[graph_.targets[edge]]);
      __builtin_prefetch(&graph_.first_edges[graph_.targets[edge]]);
    }
  }

  void search_from(NodeIndex start) {
    for (begin_visit(start, 0); !stack_.empty();) {
      const auto [node, edge] = stack_.back();
      const EdgeIndex end = graph_.first_edges[node + 1];
      if (++stack_.back().next_edge >= end) stack_.pop_back();
      if (edge == end || !graph_.retains(node, edge)) continue;
      const Rank from = ranks[node];
      const Rank to = ranks[graph_.targets[edge]];
      if (to == kNone) {
        begin_visit(graph_.targets[edge], from);
      } else if (from < to) {
        vertices_[to].semi = std::min(vertices_[to].semi, from);
      } else if (from > to && to >= reachable) {
        entries_.push_back({from, std::exchange(vertices_[to].first_entry, entries_.size())});
      }
    }
  }

  void search_unreachable() {
    std::vector<bool> is_retained(graph_.node_count());
    for (NodeIndex node = 0; node < graph_.node_count(); ++node) {
      if (ranks[node] != kNone) continue;
      for (EdgeIndex edge = graph_.first_edges[node]; edge < graph_.first_edges[node + 1]; ++edge) {
        if (graph_.retains(node, edge)) is_retained[graph_.targets[edge]] = true;
      }
    }
    for (NodeIndex node = 0; node < graph_.node_count(); ++node) {
      if (ranks[node] == kNone && !is_retained[node]) search_from(node);
    }
    const Rank first_left = vertices_.size();
    for (NodeIndex node = 0; node < graph_.node_count(); ++node) {
      if (ranks[node] == kNone) search_from(node);
    }
    for (Rank rank = first_left; rank < vertices_.size(); ++rank) vertices_[rank].semi = 0;
  }

  // The vertex with the least `semi` on the linked path above `start`. It climbs by turning the links round, and
  // compresses them on its way down.
  Rank evaluate(Rank start, Rank unlinked) {
    Rank below = kNone;
    Rank at = start;
    while (vertices_[at].ancestor > unlinked) {
      const Rank above = std::exchange(vertices_[at].ancestor, below);
      below = std::exchange(at, above);
    }
    const Rank top = vertices_[at].ancestor;
    Rank best = vertices_[at].best;
    while (below != kNone) {
      Vertex& vertex = vertices_[below];
      if (vertices_[vertex.best].semi <= vertices_[best].semi) best = vertex.best;
      vertex.best = best;
      below = std::exchange(vertex.ancestor, top);
    }
    return best;
  }

  static constexpr EdgeIndex kPrefetchedEdges = 4;

  const HeapGraph& graph_;
  Column<Vertex> vertices_;
  Column<Entry> entries_;
  Column<Visit> stack_;
};

}  // namespace

DominatorTree::DominatorTree(const HeapGraph& graph) {
  DominatorSearch search(graph);
  Column<std::uint32_t> by_rank = search.find_dominators();
  const Place count = graph.node_count();
  Column<std::uint32_t> sizes(count, 1);
  for (Place rank = count; rank-- > 1;) sizes[by_rank[rank]] += sizes[rank];

  // In rank order, each takes the next free places of its dominator. Its cell in `by_rank` becomes its place, and that
  // in `sizes` its own next free one.
  parents_.resize(count);
  ends_.resize(count, count);
  sizes[0] = 1;
  for (Place rank = 1; rank < count; ++rank) {
    const Place dominator = by_rank[rank];
    const Place place = by_rank[rank] = sizes[dominator];
    parents_[place] = by_rank[dominator];
    ends_[place] = sizes[dominator] += std::exchange(sizes[rank], place + 1);
  }
  reachable_end_ = search.reachable;
  places_ = std::move(search.ranks);
  nodes_ = std::move(sizes);
  for (NodeIndex node = 0; node < count; ++node) nodes_[places_[node] = by_rank[places_[node]]] = node;
}

}  // namespace tally::tool
