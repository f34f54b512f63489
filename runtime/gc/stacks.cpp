#include "gc/stacks.h"

#include <mutex>

#include "base/check.h"
#include "base/fork_gate.h"

namespace tally {
namespace {

void dispose_root_set(const RootSet& set) {
  if (set.dispose != nullptr) set.dispose(set.callback.data);
}

}  // namespace

void Stacks::dispose_all() const noexcept { for_each(false, dispose_root_set); }

tally_stack* Stacks::try_create(Address owner) noexcept {
  const std::scoped_lock lock(mutex_);
  tally_stack* stack = records_.try_create();
  if (stack == nullptr) return nullptr;
  stack->roots.object = owner;
  stack->roots.client = this;
  stack->roots.is_touched.store(true, std::memory_order_relaxed);
  if (owner) owners_.add(stack->roots);
  touched_.push_front(*stack);
  return stack;
}

void Stacks::destroy(tally_stack& stack) noexcept {
  records_.expect_own(stack, "a stack");
  if (stack.roots.is_running) die("tally_stack_free was given a stack that is running: switch away from it first");
  const fork_gate::Pass no_fork;
  if (stack.roots.object) owners_.remove(stack.roots);
  unlist(stack);
}

void Stacks::died(WeakEntry& entry) noexcept { unlist(*Address::of(static_cast<RootSet*>(&entry)).as<tally_stack>()); }

void Stacks::unlist(tally_stack& stack) noexcept {
  const std::scoped_lock lock(mutex_);
  (stack.roots.is_touched.load(std::memory_order_relaxed) ? touched_ : untouched_).remove(stack);
  dispose_root_set(stack.roots);
  records_.destroy(stack);
}

void Stacks::touch(tally_stack& stack) noexcept {
  if (stack.roots.is_touched.load(std::memory_order_relaxed)) [[likely]]
    return;
  records_.expect_own(stack, "a stack");
  const std::scoped_lock lock(mutex_);
  if (stack.roots.is_touched.exchange(true, std::memory_order_relaxed)) return;
  untouched_.remove(stack);
  touched_.push_front(stack);
}

void Stacks::switch_to(MutatorState& self, tally_stack* to, bool jumps) noexcept {
  ThreadStacks& thread = self.stacks;
  if (to == nullptr) to = &thread.own;
  tally_stack& carrier = jumps ? *to->carrier : *thread.carrier;
  if (!jumps && to->roots.machine.is_scanned() && to != &carrier) {
    die("tally_stack_switch was given no `jump`, but the stack has memory of its own");
  }
  thread.current->carrier = thread.carrier;
  thread.current->roots.scoped_roots = self.impl_roots;
  thread.current->roots.is_running = thread.carrier->roots.is_running = false;
  if (to->roots.is_running || carrier.roots.is_running) {
    die("tally_stack_switch was given a stack that another thread is running");
  }
  for (tally_stack* stack : {to, &carrier}) {
    stack->roots.is_running = true;
    if (stack != &thread.own) touch(*stack);
  }
  self.impl_roots = std::exchange(to->roots.scoped_roots, nullptr);
  thread.current = to;
  thread.carrier = &carrier;
}

void Stacks::note_collection() noexcept {
  touched_.for_each([&](tally_stack& stack) {
    if (stack.roots.is_running) return;
    stack.roots.is_touched.store(false, std::memory_order_relaxed);
    touched_.remove(stack);
    untouched_.push_front(stack);
  });
}

}  // namespace tally
