#include "analysis/call_tree.h"

namespace tally::tool {

// Finds a node's child by its place. Most nodes have one child, defined just after them, so short lists touch memory
// that is in the cache, where one hash table would miss on every stack.
class CallTree::ChildIndex {
 public:
  explicit ChildIndex(Table<NodeId, Node>& nodes) : nodes_(nodes), links_(nodes.size()) {
    for (const NodeId id : nodes.ids()) {
      if (id != NodeId::kRoot) entry(nodes[id].parent, nodes[id].place) = id;
    }
  }

  NodeId child(NodeId parent, PlaceId place) {
    NodeId& found = entry(parent, place);
    if (found != NodeId::kRoot) return found;
    found = nodes_.add({place, parent});
    return links_.add({});
  }

 private:
  struct Links {
    NodeId first_child{}, next_sibling{};
  };

  // Where the child's id is, or belongs.
  NodeId& entry(NodeId parent, PlaceId place) {
    constexpr int kMostListed = 8;
    NodeId* link = &links_[parent].first_child;
    for (int listed = 0; listed < kMostListed; ++listed, link = &links_[*link].next_sibling) {
      if (*link == NodeId::kRoot || nodes_[*link].place == place) return *link;
    }
    return unlisted_[index_of(parent) << 32 | index_of(place)];
  }

  Table<NodeId, Node>& nodes_;
  Table<NodeId, Links> links_;
  HashMap<std::uint64_t, NodeId> unlisted_;
};

Table<OriginId, NodeId> CallTree::add(const StackWalker& stacks) {
  const Trace& trace = stacks.trace();
  ChildIndex index(nodes_);
  Table<StackId, NodeId> stack_nodes(trace.stacks.size());
  const auto node_at = [&](StackWalker::Cursor at) {
    const std::span<const PlaceId> places = stacks.places_of(at.stack);
    NodeId node = stack_nodes[trace.stacks[at.stack].parent];
    for (std::size_t inlined = places.size(); inlined-- > at.inlined;) {
      node = index.child(places_.rules(places[inlined]).stops ? NodeId::kRoot : node, places[inlined]);
    }
    return node;
  };
  for (const StackId stack : trace.stacks.ids()) {
    if (stack != StackId::kNone) stack_nodes[stack] = node_at({stack});
  }

  Table<OriginId, NodeId> origin_nodes(trace.origins.size());
  for (const OriginId origin : origin_nodes.ids()) {
    const StackWalker::Cursor at = stacks.innermost(trace.origins[origin].stack);
    origin_nodes[origin] = at.inlined == 0 ? stack_nodes[at.stack] : node_at(at);
  }
  return origin_nodes;
}

std::vector<PlaceId> CallTree::path(NodeId node) const {
  std::vector<PlaceId> places;
  for (; node != NodeId::kRoot; node = parent(node)) places.push_back(nodes_[node].place);
  return places;
}

}  // namespace tally::tool
