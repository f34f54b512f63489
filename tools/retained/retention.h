// What a snapshot's dominator tree says about its types and objects.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "retained/dominators.h"

namespace tally::tool {

struct TypeTotal {
  TypeIndex type = 0;
  std::int64_t objects = 0, bytes = 0;
  std::int64_t retained = 0;  // By its objects one by one, with nothing counted twice.
};

struct RankedObject {
  NodeIndex node;
  std::int64_t score;
};

// A place where memory gathers: it dominates a tenth of the total or more, and no one object beneath it does.
struct Holder {
  NodeIndex node;
  std::int64_t bytes;               // Less those of other holders that it dominates.
  std::vector<TypeTotal> contents;  // Of those bytes, the most first.
};

class Retention {
 public:
  // An object inside this many others of its type is a link of a list or a tree.
  static constexpr std::size_t kLinkDepth = 3;
  static constexpr TypeIndex kNoObject = UINT32_MAX;  // The type of a root, or of a group of them.

  explicit Retention(HeapGraph snapshot);
  Retention(const Retention&) = delete;
  Retention& operator=(const Retention&) = delete;

  [[nodiscard]] std::int64_t retained_by(NodeIndex node) const { return sizes.retained(tree.place_of(node)); }
  [[nodiscard]] TypeIndex type_at(DominatorTree::Place place) const { return types_by_place_[place]; }
  [[nodiscard]] std::int64_t total_bytes() const { return sizes.retained(0); }
  [[nodiscard]] std::int64_t unreachable_bytes() const { return sizes.between(tree.reachable_end(), tree.size()); }

  // The `count` objects with the highest scores, of those that have one above zero.
  [[nodiscard]] std::vector<RankedObject> rank(std::size_t count, bool with_links,
                                               const std::function<std::int64_t(DominatorTree::Place)>& score) const;
  // By `sizes`, or by other weights. The most first.
  [[nodiscard]] std::vector<Holder> holders(const RetainedSums& weights) const;

  const HeapGraph graph;
  const DominatorTree tree{graph};
  const RetainedSums sizes{tree, [this](NodeIndex node) { return graph.sizes[node]; }};
  std::vector<TypeTotal> types;  // By TypeIndex.
  std::int64_t objects = 0;

 private:
  [[nodiscard]] DominatorTree::Place head_of_chain(DominatorTree::Place place) const;

  Column<TypeIndex> types_by_place_;
  std::vector<bool> is_link_;  // By place.
};

}  // namespace tally::tool
