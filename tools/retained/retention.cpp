#include "retained/retention.h"

#include <algorithm>
#include <array>
#include <set>

namespace tally::tool {

using TreePlace = DominatorTree::Place;

Retention::Retention(HeapGraph snapshot)
    : graph(std::move(snapshot)), types(graph.type_names.size()), types_by_place_(tree.size()), is_link_(tree.size()) {
  for (NodeIndex node = 0; node < graph.node_count(); ++node) {
    types_by_place_[tree.place_of(node)] = graph.is_object(node) ? graph.type_of(node) : kNoObject;
  }
  for (TypeIndex type = 0; type < types.size(); ++type) types[type].type = type;
  // By type: where the objects around the current place end, the outermost first.
  std::vector<std::array<TreePlace, kLinkDepth>> open_ends(types.size());
  for (TreePlace place = 0; place < tree.size(); ++place) {
    if (type_at(place) == kNoObject) continue;
    TypeTotal& total = types[type_at(place)];
    ++objects;
    ++total.objects;
    total.bytes += sizes.own(place);
    auto& ends = open_ends[total.type];
    if (ends.front() <= place) total.retained += sizes.retained(place);
    auto* closed = std::find_if(ends.begin(), ends.end(), [&](TreePlace end) { return end <= place; });
    is_link_[place] = closed == ends.end();
    if (closed != ends.end()) *closed = tree.end_of(place);
  }
}

std::vector<RankedObject> Retention::rank(std::size_t count, bool with_links,
                                          const std::function<std::int64_t(TreePlace)>& score) const {
  const auto is_better = [&](const RankedObject& a, const RankedObject& b) {
    return a.score != b.score ? a.score > b.score : tree.place_of(a.node) < tree.place_of(b.node);
  };
  std::vector<RankedObject> best;
  std::int64_t least = 0;  // To beat.
  const auto keep_best = [&] {
    std::sort(best.begin(), best.end(), is_better);
    if (best.size() < count) return;
    best.resize(count);
    least = best.empty() ? INT64_MAX : best.back().score;
  };
  for (TreePlace place = 0; place < tree.size(); ++place) {
    if (is_link_[place] && !with_links) continue;
    const std::int64_t amount = score(place);
    if (amount <= least || type_at(place) == kNoObject) continue;
    best.push_back({tree.node_at(place), amount});
    if (best.size() / 2 > count) keep_best();
  }
  keep_best();
  return best;
}

// A list or a tree gathers memory all along its length, and is best known by its first link. Other objects may come
// between the links.
TreePlace Retention::head_of_chain(TreePlace place) const {
  constexpr std::size_t kMostBetween = 3;
  const TypeIndex type = type_at(place);
  TreePlace head = place;
  std::size_t links = 1;
  std::size_t between = 0;
  for (TreePlace above = tree.parent_of(place); above != 0 && between <= kMostBetween; above = tree.parent_of(above)) {
    ++between;
    if (type_at(above) != type) continue;
    head = above;
    between = 0;
    ++links;
  }
  return links >= kLinkDepth ? head : place;
}

std::vector<Holder> Retention::holders(const RetainedSums& weights) const {
  const std::int64_t least = std::max<std::int64_t>((weights.retained(0) + 9) / 10, 1);
  std::set<TreePlace> places;
  for (TreePlace place = 0; place < tree.size();) {
    std::int64_t own = weights.retained(place);
    if (own < least) {
      place = tree.end_of(place);
      continue;
    }
    for (TreePlace child = place + 1; child < tree.end_of(place); child = tree.end_of(child)) {
      if (weights.retained(child) >= least) own -= weights.retained(child);
    }
    if (own >= least && type_at(place) != kNoObject) places.insert(head_of_chain(place));
    ++place;
  }

  std::vector<Holder> found;
  for (auto start = places.begin(); start != places.end(); ++start) {
    Holder holder{tree.node_at(*start), 0, std::vector<TypeTotal>(types.size())};
    auto inner = std::next(start);
    for (TreePlace place = *start; place < tree.end_of(*start);) {
      if (inner != places.end() && place == *inner) {
        place = tree.end_of(place);
        inner = places.lower_bound(place);
        continue;
      }
      if (const std::int64_t bytes = weights.own(place); bytes != 0 && type_at(place) != kNoObject) {
        TypeTotal& total = holder.contents[type_at(place)];
        total = {type_at(place), total.objects + 1, total.bytes + bytes};
        holder.bytes += bytes;
      }
      ++place;
    }
    std::erase_if(holder.contents, [](const TypeTotal& total) { return total.objects == 0; });
    std::stable_sort(holder.contents.begin(), holder.contents.end(),
                     [](const TypeTotal& a, const TypeTotal& b) { return a.bytes > b.bytes; });
    found.push_back(std::move(holder));
  }
  std::stable_sort(found.begin(), found.end(), [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
  return found;
}

}  // namespace tally::tool
