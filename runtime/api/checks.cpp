#include "api/checks.h"

#include "base/process_layout.h"
#include "gc/roots.h"

namespace tally {

void verify_caller(MutatorState& self, Address callers_stack) noexcept {
  if (self.heap->state.world.mutator_of_this_thread() != &self) {
    die("unattached thread: it used a mutator that is another thread's, or was detached; each needs its own from "
        "tally_attach");
  }
  if (self.left) die("a mutator was used between tally_leave and tally_enter");
  // A fiber's stack may be carved out of the thread's, and lie above frames that are live.
  if (self.stacks.carrier != &self.stacks.own) return;
  const Extent stack = stack_of_this_thread();
  const Address root = Address::of(self.impl_roots);
  if (callers_stack - stack.start < stack.bytes && root >= stack.start && root < callers_stack) die_of_root_order();
}

}  // namespace tally
