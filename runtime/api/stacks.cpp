// The functions of stack.h and walk.h.

#include <tally/stack.h>
#include <tally/walk.h>

#include <functional>
#include <utility>

#include "api/checks.h"
#include "api/structs.h"
#include "base/process_layout.h"
#include "gc/walk.h"

using tally::Address;
using tally::fail;
using tally::heap_of;
using tally::running;

tally_status tally_scan_conservatively(tally_heap* heap, unsigned what) {
  if (what == 0 || (what & ~(TALLY_SCAN_THREADS | TALLY_SCAN_STATICS)) != 0) {
    return fail(TALLY_ERROR_INVALID, "cannot scan %#x: give TALLY_SCAN_THREADS, TALLY_SCAN_STATICS or both", what);
  }
  if (heap->state.world.has_had_mutators()) {
    return fail(TALLY_ERROR_INVALID, "a thread has already attached; turn on scanning before the first tally_attach");
  }
  tally_status status = TALLY_OK;
  if ((what & TALLY_SCAN_STATICS) != 0) {
    tally::for_each_static_segment([&](tally::Extent segment) {
      if (status == TALLY_OK) status = tally_scan_range_add(heap, segment.start.as(), segment.bytes);
    });
  }
  if (status == TALLY_OK && (what & TALLY_SCAN_THREADS) != 0) heap->state.scans_threads = true;
  return status;
}

tally_status tally_scan_range_add(tally_heap* heap, const void* start, size_t size) {
  const tally::ScannedRange range{Address::of(start), Address::of(start) + size};
  if (start == nullptr || range.end < range.begin) {
    return fail(TALLY_ERROR_INVALID, "cannot scan %zu bytes at %p: that is no memory", size, start);
  }
  return tally::add_entry(heap, heap->state.scanned_ranges, range, "range");
}

void tally_scan_range_remove(tally_heap* heap, const void* start, size_t size) {
  tally::remove_entry(heap, heap->state.scanned_ranges, {Address::of(start), Address::of(start) + size});
}

tally_stack* tally_impl_stack_new(tally_mutator* self, const tally_stack_info* given, size_t info_size) {
  const auto refuse = [](const char* problem) -> tally_stack* {
    fail(TALLY_ERROR_INVALID, "cannot make a stack: %s", problem);
    return nullptr;
  };
  if (given == nullptr) return refuse("its description is null");
  if (tally::has_unknown_fields(given, info_size)) return refuse("it sets a field that needs a newer libtally");
  const tally_stack_info info = tally::copy_in(given, info_size);
  const Address low = Address::of(info.memory);
  if ((info.memory == nullptr) != (info.size == 0) || low + info.size < low) {
    return refuse("`memory` and `size` must be given together, with `memory` at its low end");
  }
  if (info.owner != nullptr && !tally::is_object_of(self, info.owner, "give a stack to")) return nullptr;
  tally_stack* stack = running(self).heap->state.stacks.try_create(Address::of(info.owner));
  if (stack == nullptr) {
    tally::fail_no_record("stack");
    return nullptr;
  }
  if (info.roots != nullptr) heap_of(self).idle.note_callback();
  stack->roots.callback = {info.roots, info.data};
  stack->roots.machine = {.low = low, .high = low + info.size};
  return stack;
}

void tally_stack_free(tally_mutator* self, tally_stack* stack) {
  if (stack != nullptr) running(self).heap->state.stacks.destroy(*stack);
}

void tally_stack_switch(tally_mutator* self, tally_stack* to, void (*jump)(void*), void* data) {
  tally::MutatorState& mutator = running(self);
  tally::MachineStack& parked = mutator.stacks.carrier->roots.machine;
  mutator.heap->state.stacks.switch_to(mutator, to, jump != nullptr);
  if (jump == nullptr) return;
  if (!parked.is_scanned()) return jump(data);
  tally::with_registers_saved(parked, [=] { jump(data); });
}

void tally_stack_touch(tally_mutator* self, tally_stack* stack) { running(self).heap->state.stacks.touch(*stack); }

void tally_walk(tally_mutator* self, tally_walk_fn visit, void* data) {
  tally::MutatorState& mutator = running(self);
  const auto walk = [&] {
    tally::for_each_survivor(mutator.heap->state.spaces, [&](Address object) { return visit(object.as(), data); });
  };
  tally::collect_now(mutator, TALLY_COLLECT_FULL, std::ref(walk));
}

void* tally_find_object(tally_mutator* self, const void* address) {
  tally::MutatorState& mutator = running(self);
  tally::HeapState& heap = mutator.heap->state;
  if (heap.spaces.chunk_map().kind_of(Address::of(address)) == tally::ChunkKind::kOutside) return nullptr;
  mutator.stacks.sought = Address::of(address);
  mutator.stacks.scanned_during([&] { heap.world.pause(mutator); });
  const Address object = heap.finder.find(std::exchange(mutator.stacks.sought, {}), false);
  heap.world.resume();
  return object.as();
}
