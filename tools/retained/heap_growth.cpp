#include "retained/heap_growth.h"

#include <tsl/robin_map.h>

#include <algorithm>

namespace tally::tool {
namespace {

// Other writers do not say which run a file is from, so two of theirs are taken on trust.
std::string_view compare_origins(const std::optional<HeapGraph::Origin>& a, const std::optional<HeapGraph::Origin>& b) {
  if (!a && !b) return "";
  if (!a || !b || a->run != b->run) return "the snapshots are not from one run";
  return a->number == b->number || (a->number < b->number ? a : b)->keeps_ids ? ""
                                                                              : "the earlier one did not keep its ids";
}

// Objects near one another mostly have ids in a row, so it first tries the one after the last.
class BaselineSearch {
 public:
  explicit BaselineSearch(const Column<HeapBaseline::Object>& objects) : objects_(objects) {}

  const HeapBaseline::Object* find(std::uint32_t id) {
    if (objects_.empty() || id > objects_.back().id) return nullptr;
    if (++last_ >= objects_.size() || objects_[last_].id != id) {
      last_ = std::partition_point(objects_.begin(), objects_.end(), [&](const auto& old) { return old.id < id; }) -
              objects_.begin();
    }
    return objects_[last_].id == id ? &objects_[last_] : nullptr;
  }

 private:
  const Column<HeapBaseline::Object>& objects_;
  std::size_t last_ = 0;
};

// The types of `now` keep their places, and those that are gone follow. Gives the place of each of the base's.
std::vector<TypeIndex> subtract_types(const HeapBaseline& base, const Retention& now,
                                      std::vector<TypeChange>& changes) {
  tsl::robin_map<std::string_view, TypeIndex> by_name;
  for (const TypeTotal& total : now.types) {
    by_name.emplace(now.graph.type_names[total.type], total.type);
    changes.push_back({now.graph.type_names[total.type], total.objects, total.bytes});
  }
  std::vector<TypeIndex> places;
  for (const TypeTotal& total : base.types) {
    const auto [entry, is_gone] = by_name.emplace(base.type_names[total.type], changes.size());
    if (is_gone) changes.push_back({base.type_names[total.type]});
    TypeChange& change = changes[places.emplace_back(entry->second)];
    change.objects -= total.objects;
    change.bytes -= total.bytes;
  }
  return places;
}

}  // namespace

HeapBaseline::HeapBaseline(const Retention& base)
    : type_names(base.graph.type_names), types(base.types), total_bytes(base.total_bytes()), origin(base.graph.origin) {
  for (NodeIndex node = 0; node < base.graph.node_count(); ++node) {
    if (base.graph.is_object(node))
      objects.push_back({base.graph.ids[node], base.graph.type_of(node), base.retained_by(node)});
  }
  const auto is_before = [](const Object& a, const Object& b) { return a.id < b.id; };
  if (!std::is_sorted(objects.begin(), objects.end(), is_before)) std::sort(objects.begin(), objects.end(), is_before);
}

HeapGrowth::HeapGrowth(const HeapBaseline& base, const Retention& now, std::size_t most_objects, bool with_links)
    : objects(now.objects - static_cast<std::int64_t>(base.objects.size())),
      bytes(now.total_bytes() - base.total_bytes),
      why_ids_differ(compare_origins(base.origin, now.graph.origin)) {
  const std::vector<TypeIndex> types_now = subtract_types(base, now, types);
  if (why_ids_differ.empty()) {
    constexpr std::int64_t kNew = INT64_MIN;
    const HeapGraph& graph = now.graph;
    Column<std::int64_t> rises(graph.node_count());
    BaselineSearch search(base.objects);
    for (NodeIndex node = 0; node < graph.node_count(); ++node) {
      if (!graph.is_object(node)) continue;
      const HeapBaseline::Object* old = search.find(graph.ids[node]);
      const bool is_new = old == nullptr || types_now[old->type] != graph.type_of(node);
      rises[node] = is_new ? kNew : now.retained_by(node) - old->retained;
      new_objects += is_new ? 1 : 0;
      types[graph.type_of(node)].new_objects += is_new ? 1 : 0;
    }
    const RetainedSums new_sizes(now.tree, [&](NodeIndex node) { return rises[node] == kNew ? graph.sizes[node] : 0; });
    new_bytes = new_sizes.retained(0);
    holders = now.holders(new_sizes);
    // An object also retains more when another stops sharing with it, which is no growth.
    grown = now.rank(most_objects, with_links, [&](DominatorTree::Place place) {
      return std::min(rises[now.tree.node_at(place)], new_sizes.retained(place));
    });
  }
  std::erase_if(types, [](const TypeChange& type) { return (type.objects | type.bytes | type.new_objects) == 0; });
  std::stable_sort(types.begin(), types.end(),
                   [](const TypeChange& a, const TypeChange& b) { return a.bytes > b.bytes; });
}

}  // namespace tally::tool
