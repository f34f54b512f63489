// The Semi-NCA algorithm of Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice" (2006). Jump pointers keep
// its second step from being quadratic, so it is O(m log n) on any graph. Nothing recurses, so a chain may be as long
// as the heap.
#include "retained/dominators.h"

#include <algorithm>
#include <numeric>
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
    target_edges_.resize(graph.targets.size());
    for (EdgeIndex edge = 0; edge < target_edges_.size(); ++edge)
      target_edges_[edge] = graph.first_edges[graph.targets[edge]];
    search_from(HeapGraph::kRoot);
    reachable = parents_.size();
    if (reachable < graph.node_count()) search_unreachable();
    stack_ = Column<Visit>();
    target_edges_ = Column<EdgeIndex>();
  }

  // The immediate dominator of each rank, which is a lower one: the nearest dominator of its parent, or that itself,
  // that is no deeper than its semidominator.
  Column<Rank> find_dominators() {
    find_semidominators();
    // Skew-binary jumps, as in Myers, "An Applicative Random-Access Stack" (1983).
    struct Jump {
      Rank to, length;
    };
    Column<Jump> jumps(parents_.size());
    Column<Rank> dominators = std::move(parents_);
    for (Rank rank = 1; rank < dominators.size(); ++rank) {
      const Rank semi = semis_[rank];
      Rank& above = dominators[rank];
      while (above > semi) above = jumps[above].to > semi ? jumps[above].to : dominators[above];
      const Jump first = jumps[above];
      const Jump second = jumps[first.to];
      jumps[rank] = first.length == second.length ? Jump{second.to, 2 * first.length + 1} : Jump{above, 1};
    }
    semis_ = Column<Rank>();
    return dominators;
  }

  Column<Rank> ranks;  // By node.
  Rank reachable = 0;

 private:
  // An edge to a lower rank. One to a higher rank only lowers a semidominator, so it is not kept.
  struct BackEdge {
    Rank from, to;
  };
  struct Link {
    Rank ancestor;    // The parent, until the path is compressed.
    Rank least_semi;  // From here up to `ancestor`, less that.
  };
  struct Visit {
    NodeIndex node;
    EdgeIndex next_edge;
  };

  void begin_visit(NodeIndex node, Rank parent) {
    ranks[node] = parents_.size();
    parents_.push_back(parent);
    semis_.push_back(parent);
    stack_.push_back({node, graph_.first_edges[node]});
    const EdgeIndex end = std::min(graph_.first_edges[node + 1], graph_.first_edges[node] + kPrefetchedEdges);
    for (EdgeIndex edge = graph_.first_edges[node]; edge < end; ++edge) {
      __builtin_prefetch(&ranks[graph_.targets[edge]]);
      __builtin_prefetch(&graph_.first_edges[graph_.targets[edge]]);
      __builtin_prefetch(graph_.targets.data() + target_edges_[edge]);
      __builtin_prefetch(graph_.edge_kinds.data() + target_edges_[edge]);
      __builtin_prefetch(target_edges_.data() + target_edges_[edge]);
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
        semis_[to] = std::min(semis_[to], from);
      } else if (from > to && to >= reachable) {
        back_edges_.push_back({from, to});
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
    const Rank first_left = parents_.size();
    for (NodeIndex node = 0; node < graph_.node_count(); ++node) {
      if (ranks[node] == kNone) search_from(node);
    }
    std::fill(semis_.begin() + first_left, semis_.end(), 0);
  }

  void find_semidominators() {
    // Sorted by target, the edges' sources can be fetched ahead. On a large heap, cache misses are nearly all the cost.
    Column<std::uint32_t> firsts(parents_.size());
    for (const BackEdge& edge : back_edges_) ++firsts[edge.to];
    std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
    Column<Rank> sources(back_edges_.size());
    for (const BackEdge& edge : back_edges_) sources[--firsts[edge.to]] = edge.from;
    back_edges_ = Column<BackEdge>();

    Column<Link> links(parents_.size());
    std::size_t next = sources.size();
    for (Rank rank = parents_.size(); rank-- > 0;) {
      while (next > firsts[rank]) {
        if (--next >= 2 * kAhead) {
          __builtin_prefetch(&links[sources[next - 2 * kAhead]]);
          __builtin_prefetch(&links[links[sources[next - kAhead]].ancestor]);
        }
        semis_[rank] = std::min(semis_[rank], least_semi_above(links, sources[next], rank));
      }
      links[rank] = {parents_[rank], semis_[rank]};
    }
  }

  // On the path from `start` up through the ranks above `unlinked`. It climbs by turning the links round, and
  // compresses them on its way down.
  static Rank least_semi_above(Column<Link>& links, Rank start, Rank unlinked) {
    Rank below = kNone;
    Rank at = start;
    while (links[at].ancestor > unlinked) below = std::exchange(at, std::exchange(links[at].ancestor, below));
    Link top = links[at];
    while (below != kNone) {
      top.least_semi = std::min(top.least_semi, links[below].least_semi);
      below = std::exchange(links[below], top).ancestor;
    }
    return top.least_semi;
  }

  static constexpr EdgeIndex kPrefetchedEdges = 4;
  static constexpr std::size_t kAhead = 8;

  const HeapGraph& graph_;
  Column<Rank> parents_, semis_;
  Column<BackEdge> back_edges_;
  Column<Visit> stack_;
  // By edge: its target's first edge. With it, a step of the search waits for memory once, and not twice.
  Column<EdgeIndex> target_edges_;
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
