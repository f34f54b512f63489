#pragma once

#include <tally/collect.h>

#include "gc/heap_state.h"

namespace tally {

// Tells the listeners how one collection goes. Its phases follow each other with no gap, on one clock reading each.
class Events {
 public:
  Events(HeapState& heap, const tally_gc_event& start) noexcept
      : event(start), heap_(heap), began_ns_(start.start_ns), phase_began_ns_(start.start_ns) {
    send(TALLY_EVENT_COLLECTION_START, began_ns_, began_ns_);
  }

  template <class Work>
  void phase(tally_phase which, Work work) noexcept {
    event.phase = which;
    send(TALLY_EVENT_PHASE_START, phase_began_ns_, phase_began_ns_);
    work();
    const std::uint64_t now = heap_.uptime_ns();
    send(TALLY_EVENT_PHASE_END, std::exchange(phase_began_ns_, now), now);
  }

  void book_moves(Count moved) noexcept {
    heap_.books.record_moves(moved);
    event.moved_bytes += moved.bytes;
    event.moved_objects += moved.objects;
  }

  void end() noexcept { send(TALLY_EVENT_COLLECTION_END, began_ns_, phase_began_ns_); }

  tally_gc_event event;

 private:
  void send(tally_event_kind kind, std::uint64_t start_ns, std::uint64_t now_ns) noexcept {
    event.event = kind;
    event.start_ns = start_ns;
    event.duration_ns = now_ns - start_ns;
    event.committed_bytes = heap_.books.committed();
    for (const auto& listener : heap_.listeners) listener.function(&event, listener.data);
  }

  HeapState& heap_;
  const std::uint64_t began_ns_;
  std::uint64_t phase_began_ns_;
};

}  // namespace tally
