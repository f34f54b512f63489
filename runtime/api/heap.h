#pragma once

#include <tally/heap.h>

#include <functional>

#include "api/idle.h"
#include "api/non_heap_spaces.h"
#include "api/options.h"
#include "api/out_of_memory.h"
#include "api/pools.h"
#include "api/service.h"
#include "api/snapshots.h"
#include "base/os.h"
#include "gc/allocator.h"
#include "gc/code_references.h"
#include "gc/collector.h"
#include "gc/heap_state.h"
#include "trace/recorder.h"

// Composes the layers behind the public API.
struct tally_heap {
  tally_heap(tally::Os& os, const tally::GcConfig& config, tally::Allowance allowed) noexcept
      : state(os, config, std::move(allowed)) {}

  void detach(tally::MutatorState& self) noexcept {
    service.threads().end(self.counters);
    state.world.detach(self);
    idle.note_activity();
  }

  // Of every space but the pools, whose free blocks belong to threads. From any thread.
  void release_free_pages() noexcept {
    state.release_cached_from_any_thread(UINT64_MAX);
    non_heap.compiler.free_spares();
    non_heap.frames.free_spares();
    non_heap.code.release_free_pages();
  }

  // Drops all that belongs to the parent, or to its other threads. In fork.cpp.
  void after_fork_in_child() noexcept;

  tally::HeapState state;
  tally::trace::Recorder recorder{state};
  tally::Collector collector{state};
  tally::Allocator allocator{state, collector};
  tally::Pools pools{state};
  tally::NonHeapSpaces non_heap{state};
  tally::CodeReferences code_references{state};
  tally::Service service{state};
  tally::Snapshots snapshots{*this, state};
  tally::OomHandler oom_handler;
  // Under stress, vacated memory has to keep its poison.
  tally::IdleTrimmer idle{*this, state.books, state.config.idle_period_ns != 0 && state.config.stress_interval == 0};

  // Under the process's lock: see process.h.
  tally_heap* next = nullptr;
  unsigned exiting_threads = 0;
};

namespace tally {

// `tally_heap_create`, on an OS of the caller's choice, which must outlive the heap.
tally_status create_heap(const tally_options& options, Os& os, tally_heap** heap) noexcept;

inline tally_heap& heap_of(tally_mutator* self) noexcept { return *MutatorState::of(self).heap; }

// Collects on request. `then` runs before the other mutators resume.
inline void collect_now(MutatorState& self, tally_collect_kind kind, const std::function<void()>& then = {}) noexcept {
  tally_heap& heap = *self.heap;
  self.stacks.scanned_during([&] { heap.allocator.collect(self, kind, TALLY_CAUSE_EXPLICIT, then); });
  heap.idle.note_activity();
}

}  // namespace tally
