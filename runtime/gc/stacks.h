#pragma once

#include "base/two_way_list.h"
#include "base/waiting.h"
#include "gc/mutator.h"
#include "gc/stack.h"
#include "mem/slab.h"

namespace tally {

// The stacks of fibers and coroutines. A young collection visits only those that were touched since the last one.
class Stacks final : private WeakClient {
 public:
  Stacks(Backing& backing, WeakTable& owners) noexcept : records_(backing), owners_(owners) {}

  // For running mutators. `owner` may be null. Null at the limit.
  [[nodiscard]] tally_stack* try_create(Address owner) noexcept;
  void destroy(tally_stack& stack) noexcept;
  void touch(tally_stack& stack) noexcept;
  // Does the bookkeeping of a switch, before any jump. Null is the thread's own stack.
  void switch_to(MutatorState& self, tally_stack* to, bool jumps) noexcept;

  // The rest is for a stopped world.

  // Whether it keeps objects alive only if its owner lives.
  static bool is_conditional(const RootSet& set) noexcept { return set.object && !set.is_running; }

  template <class Visit>
  void for_each(bool young, Visit visit) const {
    const auto visit_stack = [&](tally_stack& stack) { visit(stack.roots); };
    touched_.for_each(visit_stack);
    if (!young) untouched_.for_each(visit_stack);
  }
  void note_collection() noexcept;
  // For the heap's end.
  void dispose_all() const noexcept;

 private:
  void died(WeakEntry& entry) noexcept override;
  void unlist(tally_stack& stack) noexcept;

  Slab<tally_stack> records_;
  WeakTable& owners_;
  BriefMutex mutex_;
  TwoWayList<tally_stack> touched_, untouched_;
};

}  // namespace tally
