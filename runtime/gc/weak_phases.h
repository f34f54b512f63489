#pragma once

#include "gc/heap_state.h"
#include "gc/roots.h"

namespace tally {

// Traces to the end, which takes these steps once the roots have been handed over:
//  1. Trace, and follow ephemerons and owned stacks, until nothing more is kept.
//  2. Clear the weak handles and the weak references reached so far, and queue the finalizers, of all that is not kept.
//  3. Keep the queued objects, and do step 1 again. So a finalizer finds its object's ephemerons intact.
//  4. Clear the other ephemerons, and run the weak root callbacks.
// `keep` hands a slot to the tracer, and `drain` traces all that it has been handed.
template <class Drain>
void trace_to_the_end(HeapState& heap, bool young, tally_visitor& keep, Drain drain) noexcept {
  const Survivors survivors(heap.spaces.chunk_map(), young);
  const auto converge = [&] {
    do {
      drain();
    } while (heap.ephemerons.advance(survivors, keep));
    heap.ephemerons.update_weak_references(survivors);
  };

  heap.ephemerons.begin(young);
  converge();
  heap.finalizers.note_collection();
  const std::size_t queued = heap.finalizers.queued();
  heap.weak_before_finalizers.sweep(survivors);
  if (heap.finalizers.queued() != queued) {
    heap.finalizers.visit(keep, true);
    heap.finalizers.note_collection();
    converge();
  }
  heap.ephemerons.clear_rest();

  const auto update = [&](Edge edge) {
    if (!young && survivors.has(edge.target)) anchor_region(heap.spaces.chunk_map().current_view(), edge.target);
    survivors.update(edge);
  };
  CallbackVisitor updater(heap.world.decoder(), update, young);
  run_weak_callbacks(heap, updater);
}

}  // namespace tally
