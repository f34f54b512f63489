#pragma once

#include <tally/heap.h>

#include <algorithm>
#include <cstring>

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

// The caller's struct may be older and shorter than the library's, or newer and longer.

template <class Struct>
Struct copy_in(const Struct* theirs, std::size_t size) noexcept {
  Struct ours{};
  std::memcpy(&ours, theirs, std::min(size, sizeof ours));
  return ours;
}

// A newer struct is understood only if it leaves the fields that this library does not know at their defaults.
template <class Struct>
bool has_unknown_fields(const Struct* theirs, std::size_t size) noexcept {
  const auto* bytes = reinterpret_cast<const unsigned char*>(theirs);
  return std::any_of(bytes + std::min(size, sizeof(Struct)), bytes + size,
                     [](unsigned char byte) { return byte != 0; });
}

template <class Struct>
void copy_out(const Struct& ours, Struct* theirs, std::size_t size) noexcept {
  std::memset(theirs, 0, size);
  std::memcpy(theirs, &ours, std::min(size, sizeof ours));
}

}  // namespace tally
