// The functions of mutator.h, roots.h and collect.h.

#include <tally/tally.h>

#include <algorithm>

#include "api/checks.h"
#include "api/heap.h"
#include "api/process.h"
#include "base/error.h"
#include "base/process_layout.h"
#include "gc/roots.h"

namespace tally {
namespace {

World& world_of(tally_mutator* self) { return heap_of(self).state.world; }

tally_handle* new_handle(tally_mutator* self, std::uint64_t word, bool encoded) {
  tally_handle* handle = running(self).heap->state.handles.try_create(word, encoded);
  if (handle == nullptr) fail_no_record("handle");
  return handle;
}

}  // namespace
}  // namespace tally

using tally::Address;
using tally::heap_of;
using tally::MutatorState;
using tally::world_of;

tally_mutator* tally_attach(tally_heap* heap) {
  tally::World& world = heap->state.world;
  if (MutatorState* attached = world.mutator_of_this_thread()) {
    if (tally::process::is_thread_exiting()) {  // Its detachment is only waiting for the caller, a destructor.
      if (attached->left) tally_enter(attached);
      return attached;
    }
    tally::fail(TALLY_ERROR_INVALID, "this thread is already attached to the heap");
    return nullptr;
  }
  const tally::Extent stack = heap->state.scans_threads ? tally::stack_of_this_thread() : tally::Extent{};
  if (heap->state.scans_threads && stack.bytes == 0) {
    tally::fail(TALLY_ERROR_IO, "the OS would not say where this thread's stack is (pthread_getattr_np)");
    return nullptr;
  }
  MutatorState* self = tally::process::try_watch_this_thread() ? world.try_attach(heap) : nullptr;
  if (self == nullptr) {
    tally::fail_no_record("mutator");
    return nullptr;
  }
  self->stacks.own.roots.machine = {.low = stack.start, .high = stack.start + stack.bytes};
  heap->service.threads().begin(self->counters);
  return self;
}

void tally_detach(tally_mutator* self) { heap_of(self).detach(MutatorState::of(self)); }
tally_heap* tally_heap_of(const tally_mutator* self) { return static_cast<const MutatorState*>(self)->heap; }

void tally_leave(tally_mutator* self) {
  world_of(self).leave(MutatorState::of(self));
  heap_of(self).idle.note_leave();
}

void tally_enter(tally_mutator* self) { world_of(self).enter(MutatorState::of(self)); }

void tally_impl_poll_slow(tally_mutator* self) {
  MutatorState& mutator = tally::running(self);
  mutator.stacks.scanned_during([&] { world_of(self).poll(mutator); });
}

[[gnu::nothrow]] void tally_impl_root_out_of_order() { tally::die_of_root_order(); }

tally_handle* tally_handle_new(tally_mutator* self, const void* ref) {
  return tally::new_handle(self, Address::of(ref).bits, false);
}

tally_handle* tally_handle_new_value(tally_mutator* self, uint64_t value) {
  return tally::new_handle(self, value, true);
}

void tally_handle_free(tally_mutator* self, tally_handle* handle) {
  if (handle != nullptr) heap_of(self).state.handles.destroy(*handle);
}

void tally_handle_set(tally_mutator* self, tally_handle* handle, const void* ref) {
  heap_of(self).state.handles.set(*handle, Address::of(ref).bits, false);
}

void tally_handle_set_value(tally_mutator* self, tally_handle* handle, uint64_t value) {
  heap_of(self).state.handles.set(*handle, value, true);
}

tally_status tally_roots_add(tally_heap* heap, tally_roots_fn callback, void* data) {
  return tally::add_callback(heap, heap->state.root_callbacks, {callback, data});
}

void tally_roots_remove(tally_heap* heap, tally_roots_fn callback, void* data) {
  tally::remove_entry(heap, heap->state.root_callbacks, {callback, data});
}

void tally_stack_roots_set(tally_mutator* self, tally_roots_fn callback, void* data) {
  if (callback != nullptr) heap_of(self).idle.note_callback();
  MutatorState::of(self).stack_roots = {callback, data};
}

void tally_visit_refs(tally_visitor* visitor, void* slots, size_t count) {
  visitor->visit(visitor, static_cast<tally_word*>(slots), count, false);
}

void tally_visit_values(tally_visitor* visitor, void* slots, size_t count) {
  visitor->visit(visitor, static_cast<tally_word*>(slots), count, true);
}

bool tally_visitor_is_young(const tally_visitor* visitor) { return visitor->young; }

void tally_collect(tally_mutator* self, tally_collect_kind kind) {
  if (kind != TALLY_COLLECT_NONE) tally::collect_now(tally::running(self), std::min(kind, TALLY_COLLECT_COMPACT));
}

void tally_trigger_set(tally_heap* heap, tally_trigger_fn trigger, void* data) {
  const auto no_collection = heap->state.world.exclude_collection();
  heap->allocator.set_trigger({trigger, data});
}

tally_status tally_listener_add(tally_heap* heap, tally_listener_fn listener, void* data) {
  return tally::add_callback(heap, heap->state.listeners, {listener, data});
}

void tally_listener_remove(tally_heap* heap, tally_listener_fn listener, void* data) {
  tally::remove_entry(heap, heap->state.listeners, {listener, data});
}
