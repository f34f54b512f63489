#include "retained/findings.h"

#include <algorithm>
#include <charconv>

#include "io/errors.h"

namespace tally::tool {
namespace {

// "string" also finds "(string)", which a shell would need quotes for.
TypeIndex find_type(const Retention& retention, const std::string& name) {
  for (const std::string& spelling : {name, '(' + name + ')'}) {
    for (const TypeTotal& total : retention.types) {
      if (total.objects != 0 && retention.graph.type_names[total.type] == spelling) return total.type;
    }
  }
  fail("the snapshot has no object of the type '{}'; --all lists its types", name);
}

NodeIndex find_path_end(const RetainedFindings& findings, const std::string& text) {
  const HeapGraph& graph = findings.graph;
  std::uint64_t id = UINT64_MAX;  // Too large a number leaves it so, and finds nothing.
  const char* end = text.data() + text.size();
  if (text.size() > 1 && text.front() == '@' && std::from_chars(text.data() + 1, end, id).ptr == end) {
    const auto found = std::find(graph.ids.begin(), graph.ids.end(), id);
    if (found == graph.ids.end()) fail("the snapshot has no object {}", text);
    return found - graph.ids.begin();
  }
  const TypeIndex type = find_type(findings.retention, text);
  if (const std::optional<NodeIndex> nearest = findings.paths.nearest_of(type)) return *nearest;
  NodeIndex unreachable = 0;
  while (graph.type_of(unreachable) != type) ++unreachable;
  return unreachable;
}

RetainedFindings::Summary summarize_retention(const Retention& retention, const RetainedQuery& query) {
  RetainedFindings::Summary summary;
  if (!query.type.empty()) {
    const TypeIndex type = find_type(retention, query.type);
    summary.types = {retention.types[type]};
    summary.objects = retention.rank(query.most_objects, query.with_links, [&](DominatorTree::Place place) {
      return retention.type_at(place) == type ? retention.sizes.retained(place) : 0;
    });
    return summary;
  }
  summary.holders = retention.holders(retention.sizes);
  std::copy_if(retention.types.begin(), retention.types.end(), std::back_inserter(summary.types),
               [](const TypeTotal& total) { return total.objects != 0; });
  std::stable_sort(summary.types.begin(), summary.types.end(),
                   [](const TypeTotal& a, const TypeTotal& b) { return a.retained > b.retained; });
  summary.types.resize(std::min(summary.types.size(), query.most_types));
  summary.objects = retention.rank(query.most_objects, query.with_links,
                                   [&](DominatorTree::Place place) { return retention.sizes.retained(place); });
  return summary;
}

}  // namespace

RetainedFindings::RetainedFindings(const Retention& snapshot, const RetainedQuery& query) : retention(snapshot) {
  for (const std::string& end : query.path_ends) path_ends.push_back(find_path_end(*this, end));
  if (!path_ends.empty()) return;
  if (query.base == nullptr) {
    summary = summarize_retention(retention, query);
  } else {
    growth.emplace(*query.base, retention, query.most_objects, query.with_links);
    growth->types.resize(std::min(growth->types.size(), query.most_types));
  }
}

}  // namespace tally::tool
