#pragma once

#include <tally/collect.h>

#include "gc/copy_space.h"
#include "gc/events.h"
#include "gc/heap_state.h"
#include "gc/helpers.h"

namespace tally {

// The last step of a full collection: slides or evacuates objects, if either will pay. `live` is all that was kept, and
// `target_bytes` the size that the heap is meant to have.
void compact(HeapState& heap, CopySpace& copies, Helpers& helpers, Events& events, Count live,
             std::uint64_t target_bytes) noexcept;

}  // namespace tally
