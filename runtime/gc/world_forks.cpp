// What a fork does to a heap's mutators. All of it runs with the fork gate closed.
//
// The world is not stopped: a VM with one mutator need never poll, and a fork on another thread must not wait for it.
// Mutators that allocate or poll wait at the gate. The others are in the VM's own code, where the worst that they can
// leave half done is a store.

#include <unistd.h>

#include "gc/world.h"

namespace tally {

void World::divert_to_fork_gate() noexcept {
  for (MutatorState& mutator : mutators_) {
    if (mutator.is_another_threads()) mutator.request_stop();
  }
  // A stop may be a hole late, but a fork must not find an object half made.
  fence_mutators();
  for (MutatorState& mutator : mutators_) {
    if (mutator.is_another_threads()) mutator.empty_buffer();
  }
}

void World::add_diverted(ThreadWait& wait) const noexcept {
  for (const MutatorState& mutator : mutators_) {
    if (mutator.is_another_threads() && !mutator.left) wait.add(mutator.kernel_id);
  }
}

// A stop that begins from now on flags the mutators itself, once it is through the gate.
void World::after_fork_in_parent() noexcept {
  if (safepoints_.stopping()) return;
  for (MutatorState& mutator : mutators_) mutator.cancel_stop();
}

bool World::after_fork_in_child() noexcept {
  safepoints_.forget_threads();
  bool dropped_running = false;
  for (MutatorState& mutator : mutators_) {
    mutator.cancel_stop();
    if (mutator.is_another_threads()) {
      dropped_running |= !mutator.left.exchange(false);
      mutator.drop_roots();
      mutator.thread = {};
    } else if (mutator.attached()) {
      mutator.kernel_id = gettid();
      if (!mutator.left) safepoints_.enter();
    }
  }
  return dropped_running;
}

}  // namespace tally
