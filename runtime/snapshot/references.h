// The edges of a snapshot. Each pass over the heap takes them from here, so that all agree.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "gc/roots.h"
#include "snapshot/side_edges.h"

namespace tally::snapshot {

// The precise kinds of roots come first, in the order of RootKind.
inline constexpr std::array<std::string_view, kRootKinds.size() + 2> kRootGroups = {"(Scoped roots)",
                                                                                    "(VM stacks)",
                                                                                    "(Handles)",
                                                                                    "(Root callbacks)",
                                                                                    "(Fibers and code)",
                                                                                    "(Finalizer queue)",
                                                                                    "(Pins and conservative roots)",
                                                                                    "(Weak handles and finalizers)"};
inline constexpr std::size_t kHeldGroup = kRootKinds.size();
inline constexpr std::size_t kWeakGroup = kHeldGroup + 1;

// Calls `visit(edge)` for each root of the group that refers to an object. `heap.held` must be up to date.
template <class Visit>
void for_each_root(HeapState& heap, const ObjectIndex& index, std::size_t group, Visit visit) {
  const auto visit_object = [&](Edge edge) {
    if (index.covers(edge.target)) visit(edge);
  };
  CallbackVisitor visitor(heap.world.decoder(), visit_object, false);
  if (group == kWeakGroup) {
    heap.weak_before_finalizers.for_each([&](const WeakEntry& entry) { visit(Edge{nullptr, entry.object}); });
  } else if (group == kHeldGroup) {
    heap.held.visit_roots(visitor);
  } else {
    visit_roots(heap, kRootKinds[group], visitor);
  }
}

// An ephemeron's own edges are weak, and its key has a strong one to each dependent. DevTools counts V8's so, too.
enum class Link : std::uint8_t { kField, kWeakKey, kWeakDependent, kDependentOfKey, kOwnedStack };

// Is asked about each object of the index, in order. A visitor has `link(Link, Edge)`, and `external(number)` for the
// edge to that entry of SideEdges::tied.
class References {
 public:
  References(HeapState& heap, const ObjectIndex& index, const SideEdges& side) noexcept
      : heap_(heap), index_(index), side_(side) {
    find_next_holder();
  }

  template <class Visitor>
  [[gnu::always_inline]] void visit(Address object, Visitor& visitor) {
    Fields<Visitor> fields{*this, visitor};
    for_each_slot(object, size_of(object) / kWordBytes, layout_of(object), side_.decoder, fields);
    if (object == next_holder_) [[unlikely]]
      visit_side_edges(object, visitor);
  }

 private:
  template <class Visitor>
  struct Fields {
    References& references;
    Visitor& visitor;

    void operator()(Edge edge) const {
      if (references.index_.covers(edge.target)) visitor.link(Link::kField, edge);
    }
    // A key that is no object lives for ever, so the ephemeron alone holds the dependents.
    void discover(Address object) const {
      const bool has_key = references.index_.covers(references.side_.key_of(object));
      references.for_each_weak_edge(object, [&](Edge edge, bool is_key) {
        visitor.link(is_key ? Link::kWeakKey : has_key ? Link::kWeakDependent : Link::kField, edge);
      });
    }
  };

  [[nodiscard]] const Layout& layout_of(Address object) const { return side_.layouts[Header::of(object).type()]; }

  template <class Visit>
  void for_each_weak_edge(Address object, Visit visit) const {
    const Layout& layout = layout_of(object);
    const auto visit_object = [&](Edge edge) {
      if (index_.covers(edge.target)) visit(edge, edge.slot == object.as<tally_word>() + layout.key_word);
    };
    for_each_weak_word(object, size_of(object) / kWordBytes, layout, [&](tally_word* slot, bool encoded) {
      visit_slots(slot, 1, encoded, side_.decoder, visit_object);
    });
  }

  template <class Visitor>
  [[gnu::noinline]] void visit_side_edges(Address object, Visitor& visitor) {
    for (; next_key() == object; ++ephemeron_) {
      for_each_weak_edge(side_.ephemerons[ephemeron_], [&](Edge edge, bool is_key) {
        if (!is_key) visitor.link(Link::kDependentOfKey, edge);
      });
    }
    const auto visit_root = [&](Edge edge) {
      if (index_.covers(edge.target)) visitor.link(Link::kOwnedStack, edge);
    };
    CallbackVisitor roots(side_.decoder, visit_root, false);
    for (; next_stack_owner() == object; ++stack_) {
      const RootSet& set = *side_.stacks[stack_];
      visit_root_set(set, roots);
      heap_.held.visit(roots, set.held_begin, set.held_end);
    }
    if (next_tie_owner() == object) visitor.external(tie_++);
    find_next_holder();
  }

  static constexpr Address kNoHolder{UINTPTR_MAX};

  [[nodiscard]] Address next_key() const {
    return ephemeron_ < side_.ephemerons.size() ? side_.key_of(side_.ephemerons[ephemeron_]) : kNoHolder;
  }
  [[nodiscard]] Address next_stack_owner() const {
    return stack_ < side_.stacks.size() ? side_.stacks[stack_]->object : kNoHolder;
  }
  [[nodiscard]] Address next_tie_owner() const { return tie_ < side_.tied.size() ? side_.tied[tie_].owner : kNoHolder; }
  void find_next_holder() { next_holder_ = std::min({next_key(), next_stack_owner(), next_tie_owner()}); }

  HeapState& heap_;
  const ObjectIndex& index_;
  const SideEdges& side_;
  std::size_t ephemeron_ = 0, stack_ = 0, tie_ = 0;
  Address next_holder_{};
};

}  // namespace tally::snapshot
