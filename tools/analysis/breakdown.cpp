#include "analysis/breakdown.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

namespace tally::tool {
namespace {

template <class Entry>
std::vector<Entry> without_zeros(std::vector<Entry> entries) {
  std::erase_if(entries, [](const Entry& entry) { return entry.costs.is_zero(); });
  return entries;
}

// Origins with the same key have the same label.
std::size_t key_of(const Origin& origin, Label label) {
  switch (label) {
    case Label::kType:
      return index_of(origin.type);
    case Label::kSpace:
      return index_of(origin.space);
    case Label::kOwner:
      return index_of(origin.owner);
    case Label::kThread:
      return index_of(origin.thread);
  }
  return 0;
}

StackOptions for_comparing(StackOptions options, bool is_comparing) {
  options.ignore_addresses |= is_comparing;
  return options;
}

}  // namespace

std::string label_of(const Trace& trace, const Origin& origin, Label label) {
  switch (label) {
    case Label::kType:
      return std::string(trace.names[origin.type]);
    case Label::kSpace:
      return std::string(space_name(origin.space));
    case Label::kOwner:
      return trace.owner_path(origin.owner);
    case Label::kThread:
      return std::string(trace.names[trace.threads[origin.thread]]);
  }
  return {};
}

Breakdown::Breakdown(StackOptions options, const Profile& profile, const Profile* base)
    : tree_(for_comparing(std::move(options), base != nullptr)) {
  SparseTable<PlaceId, SiteCosts> sites;
  for (const Profile* each : {&profile, base}) {
    if (each == nullptr) continue;
    sides_.push_back({*each, tree_.walker(each->trace), !sides_.empty(), Table<OriginId, PlaceId>(each->costs.size())});
    Side& side = sides_.back();
    for (const OriginId origin : side.sites.ids()) {
      const PlaceId place = side.sites[origin] = side.walker.site(each->trace.origins[origin].stack);
      SiteCosts& site = sites[place];
      site.place = place;
      side.charge(site.costs, origin);
    }
  }
  sites_ = without_zeros(std::move(sites.rows));
}

std::vector<LabelCosts> Breakdown::by(Label label) const {
  Names names;
  SparseTable<NameId, LabelCosts> groups;
  for (const Side& side : sides_) {
    const Trace& trace = side.profile.trace;
    Table<std::size_t, std::optional<NameId>> known;
    for (const OriginId origin : trace.origins.ids()) {
      std::optional<NameId>& name = known.grow_to(key_of(trace.origins[origin], label));
      if (!name) {
        name = names.intern(label_of(trace, trace.origins[origin], label));
        groups[*name].name = names[*name];
      }
      side.charge(groups[*name].costs, origin);
    }
  }
  return without_zeros(std::move(groups.rows));
}

std::vector<Caller> Breakdown::heaviest_callers(PlaceId site, const CostKind& cost, std::size_t limit) const {
  struct Strand {
    const StackWalker* walker;
    StackWalker::Cursor at;
    std::int64_t amount;
  };
  std::vector<Strand> strands;
  for (const Side& side : sides_) {
    for (const OriginId origin : side.sites.ids()) {
      if (side.sites[origin] != site) continue;
      const std::int64_t amount = cost.of(side.profile.costs[origin]);
      if (amount == 0) continue;
      strands.push_back({&side.walker, side.walker.site_cursor(side.profile.trace.origins[origin].stack),
                         side.is_base ? -amount : amount});
    }
  }

  const auto place_of = [&](const Strand& strand) { return places()[strand.walker->place(strand.at)].site; };
  std::vector<Caller> callers;
  while (callers.size() < limit) {
    Table<PlaceId, std::int64_t> amounts(places().size());
    for (Strand& strand : strands) {
      do {
        strand.at = strand.walker->caller(strand.at);
      } while (strand.at && places()[place_of(strand)].is_unnamed());
      if (strand.at) amounts[place_of(strand)] += strand.amount;
    }
    const auto heaviest = std::ranges::max_element(amounts, {}, [](std::int64_t amount) { return std::abs(amount); });
    if (*heaviest == 0) break;
    callers.push_back({static_cast<PlaceId>(heaviest - amounts.begin()), *heaviest});
    std::erase_if(strands, [&](const Strand& strand) { return place_of(strand) != callers.back().place; });
  }
  return callers;
}

const CallTree& Breakdown::tree() const {
  merge_stacks();
  return tree_;
}

const std::vector<StackCosts>& Breakdown::stacks() const {
  merge_stacks();
  return stacks_;
}

void Breakdown::merge_stacks() const {
  if (std::exchange(has_stacks_, true)) return;
  struct Merged {
    NodeId node{};
    const Costs* costs = nullptr;
    Costs* sum = nullptr;
  };
  SparseTable<NodeId, Merged> merged;
  for (const Side& side : sides_) {
    const Table<OriginId, NodeId> nodes = tree_.add(side.walker);
    for (const OriginId origin : nodes.ids()) {
      Merged& stack = merged[nodes[origin]];
      stack.node = nodes[origin];
      if (stack.costs == nullptr && !side.is_base) {
        stack.costs = &side.profile.costs[origin];
        continue;
      }
      if (stack.sum == nullptr)
        stack.costs = stack.sum = &sums_.emplace_back(stack.costs != nullptr ? *stack.costs : Costs{});
      side.charge(*stack.sum, origin);
    }
  }
  for (const Merged& stack : merged.rows) {
    if (!stack.costs->is_zero()) stacks_.push_back({stack.node, *stack.costs});
  }
}

std::vector<std::uint32_t> largest(const std::vector<std::int64_t>& amounts, std::size_t limit) {
  std::vector<std::uint32_t> order(amounts.size());
  std::iota(order.begin(), order.end(), 0);
  limit = std::min(limit, order.size());
  std::partial_sort(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(limit), order.end(),
                    [&](std::uint32_t left, std::uint32_t right) {
                      return std::pair(std::abs(amounts[left]), right) > std::pair(std::abs(amounts[right]), left);
                    });
  order.resize(limit);
  return order;
}

}  // namespace tally::tool
