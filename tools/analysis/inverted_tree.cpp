// The bounded trees that lead from allocations to their callers.
#include <algorithm>
#include <cstdlib>
#include <queue>

#include "analysis/growing_tree.h"

namespace tally::tool {
namespace {

// The two ways of following a stack outward. A cursor that equals `Cursor{}` has run out of callers.
struct MergedStacks {
  using Cursor = NodeId;
  [[nodiscard]] PlaceId place(Cursor at, bool /*is_first*/) const { return tree.place(at).site; }
  [[nodiscard]] Cursor caller(Cursor at) const { return tree.parent(at); }

  const CallTree& tree;
};

struct TracedStacks {
  using Cursor = StackWalker::Cursor;
  [[nodiscard]] PlaceId place(Cursor at, bool is_first) const {
    return is_first ? places[walker.place(at)].site : walker.place(at);
  }
  [[nodiscard]] Cursor caller(Cursor at) const { return walker.caller(at); }

  const Table<PlaceId, Place>& places;
  const StackWalker& walker;
};

// Grows the heaviest branch first. The whole inverted tree would be far larger than the call tree, and is never built.
template <class Stacks>
class Inverter {
 public:
  Inverter(Stacks stacks, const TreeBounds& bounds) : stacks_(stacks), bounds_(bounds) {}

  void add(typename Stacks::Cursor start, const Costs& costs) {
    strands_.push_back({start, &costs});
    charge(root_, costs);
  }

  std::vector<Branch> build() && {
    tree_.branches.front().costs = root_.costs;
    split(0, root_);
    for (std::size_t kept = 1; !candidates_.empty(); ++kept) {
      const Candidate candidate = candidates_.top();
      candidates_.pop();
      if (kept >= bounds_.most_branches) {
        fold(candidate);
        continue;
      }
      const std::uint32_t branch = tree_.add(candidate.parent, index_of(candidate.place));
      tree_.branches[branch].costs = candidate.costs;
      if (candidate.depth < bounds_.most_depth) split(branch, candidate);
    }
    return std::move(tree_.branches);
  }

 private:
  // How far out one stack has been followed.
  struct Strand {
    typename Stacks::Cursor at;
    const Costs* costs;
    std::uint32_t child = 0;  // Scratch space of `split`.
  };
  // A branch that may yet be kept, with its range of `strands_`.
  struct Candidate {
    std::uint32_t parent = 0;
    PlaceId place{};
    std::uint32_t depth = 0;
    std::size_t begin = 0, count = 0;
    Costs costs;
    std::int64_t magnitude = 0;  // Of the first kind.
    double weight = 0;
    // Among equals, the shallowest comes first, and then the first that the stacks name.
    bool operator<(const Candidate& other) const {
      return std::tie(weight, other.depth, other.begin) < std::tie(other.weight, depth, begin);
    }
  };

  void charge(Candidate& candidate, const Costs& costs) const {
    candidate.costs += costs;
    candidate.magnitude += std::abs(bounds_.kinds.front()->of(costs));
    ++candidate.count;
  }

  // Groups the strands of `parent` by their next place, with a counting sort.
  void split(std::uint32_t parent, const Candidate& of) {
    const bool is_first = of.depth == 0;
    moving_.clear();
    children_.clear();
    for (const Strand& strand : std::span(strands_).subspan(of.begin, of.count)) {
      if (!is_first && strand.at == typename Stacks::Cursor{}) continue;
      const PlaceId place = stacks_.place(strand.at, is_first);
      std::uint32_t& slot = slots_.grow_to(place);
      if (slot == 0) {
        children_.push_back({parent, place, of.depth + 1});
        slot = children_.size();
      }
      charge(children_[slot - 1], *strand.costs);
      moving_.push_back({stacks_.caller(strand.at), strand.costs, slot - 1});
    }
    std::size_t next = of.begin;
    for (Candidate& child : children_) {
      child.begin = next;
      next += std::exchange(child.count, 0);
    }
    for (const Strand& strand : moving_) {
      Candidate& child = children_[strand.child];
      strands_[child.begin + child.count++] = strand;
    }
    for (const Candidate& child : children_) slots_[child.place] = 0;
    offer_children();
  }

  void offer_children() {
    std::vector<Candidate> heavy;
    for (Candidate& child : children_) {
      child.weight = share(child.magnitude, root_.magnitude);
      for (const CostKind* kind : std::span(bounds_.kinds).subspan(1)) {
        child.weight = std::max(child.weight, share(kind->of(child.costs), kind->of(root_.costs)));
      }
      child.weight > 0 && child.weight >= bounds_.least_share ? heavy.push_back(child) : fold(child);
    }
    std::size_t rank = 0;
    for (const std::uint32_t index : largest(heavy, *bounds_.kinds.front(), heavy.size())) {
      rank++ < bounds_.most_children ? candidates_.push(heavy[index]) : fold(heavy[index]);
    }
  }

  void fold(const Candidate& candidate) {
    const std::uint32_t rest = tree_.add_small(candidate.parent);
    tree_.branches[rest].costs += candidate.costs;
  }

  const Stacks stacks_;
  const TreeBounds& bounds_;
  GrowingTree tree_;
  Candidate root_;
  std::priority_queue<Candidate> candidates_;
  Column<Strand> strands_;
  // Scratch space of `split`. A slot is an index into `children_` plus one, and is zero between calls.
  Column<Strand> moving_;
  std::vector<Candidate> children_;
  Table<PlaceId, std::uint32_t> slots_;
};

}  // namespace

std::vector<Branch> caller_tree(const Breakdown& breakdown, const TreeBounds& bounds) {
  Inverter inverter(MergedStacks{breakdown.tree()}, bounds);
  for (const StackCosts& stack : breakdown.stacks()) inverter.add(stack.node, stack.costs);
  return std::move(inverter).build();
}

std::vector<ChargedStack> charged_stacks(const Profile& profile) {
  std::vector<ChargedStack> stacks;
  for (const OriginId origin : profile.costs.ids()) {
    if (!profile.costs[origin].is_zero())
      stacks.push_back({profile.trace.origins[origin].stack, &profile.costs[origin]});
  }
  return stacks;
}

std::vector<Branch> site_tree(const Table<PlaceId, Place>& places, const StackWalker& walker,
                              std::span<const ChargedStack> stacks, const TreeBounds& bounds) {
  Inverter inverter(TracedStacks{places, walker}, bounds);
  for (const auto& [stack, costs] : stacks) inverter.add(walker.site_cursor(stack), *costs);
  return std::move(inverter).build();
}

}  // namespace tally::tool
