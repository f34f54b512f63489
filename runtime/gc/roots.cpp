#include "gc/roots.h"

namespace tally {
namespace {

void visit_scoped(const Mutator& mutator, tally_visitor& visitor) {
  for (const tally_root* root = mutator.impl_roots; root != nullptr; root = root->impl_below) {
    const Address tagged{root->impl_slot};
    visitor.visit(&visitor, tagged.align_down(kWordBytes).as<tally_word>(), 1, tagged.offset_in(kWordBytes) != 0);
  }
}

void run(const Callback<tally_roots_fn>& callback, tally_visitor& visitor) {
  if (callback.function != nullptr) callback.function(&visitor, callback.data);
}

}  // namespace

void visit_roots(HeapState& heap, RootKind kind, tally_visitor& visitor) noexcept {
  switch (kind) {
    case RootKind::kScoped:
      for (const Mutator& mutator : heap.world.mutators()) visit_scoped(mutator, visitor);
      break;
    case RootKind::kStackCallback:
      for (const Mutator& mutator : heap.world.mutators()) run(mutator.stack_roots, visitor);
      break;
    case RootKind::kHandle:
      heap.handles.visit(visitor);
      break;
    case RootKind::kCallback:
      for (const auto& callback : heap.root_callbacks) run(callback, visitor);
      break;
  }
}

}  // namespace tally
