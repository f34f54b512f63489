// From an outline to a tree with edges. sizes.cpp does the rest.
#include "stats/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "stats/graph/sizes.h"

namespace tally::graph {
namespace {

Index index_named(std::span<const Node> nodes, std::string_view name) {
  const auto found = std::ranges::lower_bound(nodes, name, comes_before, &Node::name);
  return found != nodes.end() && found->name == name ? static_cast<Index>(found - nodes.begin()) : kRoot;
}

class TreeBuilder {
 public:
  explicit TreeBuilder(Problems& problems) : problems_(problems) {}

  std::vector<Node> build(const Outline& outline) && {
    std::vector<const Outline::Node*> sorted;
    sorted.reserve(outline.nodes.size());
    for (const Outline::Node& declared : outline.nodes) sorted.push_back(&declared);
    std::ranges::sort(sorted, [](const Outline::Node* left, const Outline::Node* right) {
      if (left->name != right->name) return comes_before(left->name, right->name);
      return std::pair(left->is_weak, left) < std::pair(right->is_weak, right);  // So the first strong one leads.
    });
    nodes_.reserve(2 * sorted.size() + 1);
    append("", kRoot);
    for (const Outline::Node* declared : sorted) {
      if (!try_reach(declared->name)) break;
      declare(*declared);
    }
    set_ends();
    link();
    drop_weak();
    return std::move(nodes_);
  }

 private:
  enum class Standing : std::uint8_t { kImplied, kStrong, kWeak };
  struct Draft {
    Standing standing = Standing::kImplied;
    std::string_view target;
  };

  void append(std::string_view name, Index parent) {
    nodes_.push_back({.name = name, .parent = parent});
    drafts_.emplace_back();
  }
  [[nodiscard]] Index last() const { return static_cast<Index>(nodes_.size() - 1); }

  // Makes `name` the last node, after any ancestors that are missing.
  bool try_reach(std::string_view name) {
    Index parent = last();
    while (parent != kRoot && !is_within(name, nodes_[parent].name)) parent = nodes_[parent].parent;
    for (; nodes_[parent].name.size() < name.size(); parent = last()) {
      if (nodes_.size() > kMostNodes) {
        problems_.add(fmt::format("more than {} nodes: those from {} on are left out", kMostNodes, quoted(name)));
        return false;
      }
      append(name.substr(0, name.find('/', nodes_[parent].name.size() + 1)), parent);
    }
    return true;
  }

  // A shared or weak node may be declared many times, and then the first value of each thing wins.
  void declare(const Outline::Node& declared) {
    Node& node = nodes_.back();
    Draft& draft = drafts_.back();
    if (draft.standing == Standing::kImplied) {
      draft.standing = declared.is_weak ? Standing::kWeak : Standing::kStrong;
    } else if (!declared.is_weak && !is_shared(node.name)) {
      return problems_.add(fmt::format("duplicate node {}: only the first is kept", quoted(node.name)));
    }
    if (declared.size && !std::exchange(node.has_declared_size, true)) node.size = *declared.size;
    for (const Entry& entry : declared.entries) {
      if (node.figures.size() == kMostEntries || node.figure(entry.name) != nullptr) continue;
      node.figures.push_back({&entry, entry.number, false});
    }
    if (draft.target.empty()) {
      draft.target = declared.target;
      node.importance = declared.importance;
    } else if (!declared.target.empty() && declared.target != draft.target) {
      problems_.add(second_edge_problem(node.name, draft.target, declared.target));
    }
  }

  void set_ends() {
    for (Node& node : nodes_) node.end = 0;
    for (Index index = last() + 1; index-- > 0;) {
      Node& node = nodes_[index];
      node.end = std::max(node.end, index + 1);
      nodes_[node.parent].end = std::max(nodes_[node.parent].end, node.end);
    }
  }

  void link() {
    for (Index index = 1; index < nodes_.size(); ++index) {
      const std::string_view target = drafts_[index].target;
      if (target.empty()) continue;
      nodes_[index].target = index_named(nodes_, target);
      if (nodes_[index].target != kRoot) continue;
      problems_.add(
          fmt::format("edge to nothing: {} owns {}, which does not exist", quoted(nodes_[index].name), quoted(target)));
    }
  }

  // Weakness spreads to children, to owners, and to an implied node that has no other child left.
  void spread_weakness(std::vector<Index> weak) {
    std::vector<Index> strong_children(nodes_.size());
    for (const Node& node : std::span(nodes_).subspan(1)) ++strong_children[node.parent];
    const Owners owners(nodes_);
    const auto weaken = [&](Index index) {
      if (std::exchange(drafts_[index].standing, Standing::kWeak) != Standing::kWeak) weak.push_back(index);
    };
    while (!weak.empty()) {
      const Index index = weak.back();
      weak.pop_back();
      for_each_child(nodes_, index, weaken);
      owners.for_each(index, weaken);
      const Index parent = nodes_[index].parent;
      if (--strong_children[parent] == 0 && parent != kRoot && drafts_[parent].standing == Standing::kImplied) {
        weaken(parent);
      }
    }
  }

  void drop_weak() {
    std::vector<Index> weak;
    for (Index index = 1; index < nodes_.size(); ++index) {
      if (drafts_[index].standing == Standing::kWeak) weak.push_back(index);
    }
    if (weak.empty()) return;
    spread_weakness(std::move(weak));
    std::vector<Index> moved_to(nodes_.size());
    Index kept = 0;
    for (Index index = 0; index < nodes_.size(); ++index) {
      if (drafts_[index].standing == Standing::kWeak) continue;
      std::swap(nodes_[kept], nodes_[index]);
      moved_to[index] = kept++;
    }
    nodes_.resize(kept);
    for (Node& node : nodes_) {
      node.parent = moved_to[node.parent];
      node.target = moved_to[node.target];
    }
    set_ends();
  }

  Problems& problems_;
  std::vector<Node> nodes_;
  std::vector<Draft> drafts_;  // One for each node, until the weak ones are dropped.
};

// False if the ancestor has a figure of its own by that name, which then stands for all beneath it.
bool try_add_to_total(Node& ancestor, const Figure& part) {
  const auto total = std::ranges::find_if(ancestor.figures,
                                          [&](const Figure& known) { return known.entry->name == part.entry->name; });
  if (total == ancestor.figures.end()) {
    if (ancestor.figures.size() < kMostEntries) ancestor.figures.push_back({part.entry, part.number, true});
    return true;
  }
  if (!total->is_total || total->entry->unit != part.entry->unit) return false;
  total->number += std::min(part.number, UINT64_MAX - total->number);
  return true;
}

void add_up_figures(std::span<Node> nodes) {
  for (Index index = 1; index < nodes.size(); ++index) {
    for (const Figure& figure : nodes[index].figures) {
      if (figure.is_total || figure.entry->unit == Unit::kText) continue;
      for_each_counting_ancestor(
          nodes, index, [&](Index ancestor) { return ancestor != kRoot && try_add_to_total(nodes[ancestor], figure); });
    }
  }
}

}  // namespace

const Figure* Node::figure(std::string_view entry_name) const noexcept {
  const auto found = std::ranges::find_if(figures, [&](const Figure& one) { return one.entry->name == entry_name; });
  return found != figures.end() ? &*found : nullptr;
}

Graph::Graph(Outline outline) : outline_(std::move(outline)), problems_(outline_.problems) {
  nodes_ = TreeBuilder(problems_).build(outline_);
  compute_sizes(nodes_, problems_);
  add_up_figures(nodes_);
}

const Node* Graph::find(std::string_view name) const noexcept {
  const Index index = index_named(nodes_, name);
  return index != kRoot ? &nodes_[index] : nullptr;
}

}  // namespace tally::graph
