#include "gc/roots.h"

#include <bit>

#include "base/check.h"
#include "base/mapped_pages.h"

namespace tally {
namespace {

// `each` sees a root before the one below it is read.
void for_each_scoped(const tally_root* top, auto each) {
  // A root that was pushed while it was still listed makes a loop, which Brent's method finds.
  const tally_root* landmark = top;
  std::size_t count = 0;
  for (const tally_root* root = top; root != nullptr; root = root->impl_below) {
    if (std::has_single_bit(++count)) landmark = root;
    if (root->impl_slot == 0 || root->impl_below == landmark) die_of_root_order();
    each(*root);
  }
}

void visit_scoped(const tally_root* top, tally_visitor& visitor) {
  for_each_scoped(top, [&](const tally_root& root) {
    const Address tagged{root.impl_slot};
    visitor.visit(&visitor, tagged.align_down(kWordBytes).as<tally_word>(), 1, tagged.offset_in(kWordBytes) != 0);
  });
}

// A root that outlives its frame holds whatever later calls wrote there. Following that would crash with no message.
void verify_scoped(const tally_root* top, MappedPages& pages) {
  for_each_scoped(top, [&](const tally_root& root) {
    const Address variable{root.impl_slot};
    const Address below = Address::of(root.impl_below);
    if (variable.offset_in(kWordBytes) > 1 || !pages.contain(variable)) die_of_root_order();
    if (below && (below.offset_in(kWordBytes) != 0 || !pages.contain(below))) die_of_root_order();
  });
}

void run(const Callback<tally_roots_fn>& callback, tally_visitor& visitor) {
  if (callback.function != nullptr) callback.function(&visitor, callback.data);
}

}  // namespace

void visit_roots(HeapState& heap, RootKind kind, tally_visitor& visitor) noexcept {
  switch (kind) {
    case RootKind::kScoped:
      for (MutatorState& mutator : heap.world.mutators()) {
        mutator.left_roots.visit(visitor);
        if (mutator.left_roots.empty()) visit_scoped(mutator.impl_roots, visitor);
        visit_scoped(mutator.stacks.own.roots.scoped_roots, visitor);
      }
      break;
    case RootKind::kStackCallback:
      for (const MutatorState& mutator : heap.world.mutators()) run(mutator.stack_roots, visitor);
      break;
    case RootKind::kHandle:
      heap.handles.visit(visitor);
      break;
    case RootKind::kCallback:
      for (const auto& callback : heap.root_callbacks) run(callback, visitor);
      break;
    case RootKind::kFiber:
      heap.stacks.for_each(visitor.young, [&](const RootSet& set) {
        if (Stacks::is_conditional(set)) return;
        Address owner = set.object;  // A copy: the weak table follows its moves.
        if (owner) visitor.visit(&visitor, &owner.bits, 1, false);
        visit_root_set(set, visitor);
      });
      break;
    case RootKind::kFinalizerQueue:
      heap.finalizers.visit(visitor, visitor.young);
      break;
  }
}

void visit_roots(HeapState& heap, tally_visitor& visitor) noexcept {
  for (const RootKind kind : kRootKinds) visit_roots(heap, kind, visitor);
}

void verify_scoped_roots(HeapState& heap) noexcept {
  MappedPages pages;
  for (const MutatorState& mutator : heap.world.mutators()) {
    if (mutator.left_roots.empty()) verify_scoped(mutator.impl_roots, pages);
    verify_scoped(mutator.stacks.own.roots.scoped_roots, pages);
  }
  heap.stacks.for_each(false, [&](const RootSet& set) { verify_scoped(set.scoped_roots, pages); });
}

void die_of_root_order() noexcept {
  die("roots were popped out of order, or not at all: tally_root_pop takes the last one pushed on its stack, before "
      "its frame ends; after a longjmp, call tally_root_rewind");
}

void visit_root_set(const RootSet& set, tally_visitor& visitor) noexcept {
  visit_scoped(set.scoped_roots, visitor);
  run(set.callback, visitor);
}

void run_weak_callbacks(HeapState& heap, tally_visitor& visitor) noexcept {
  for (const auto& callback : heap.weak_callbacks) run(callback, visitor);
}

}  // namespace tally
