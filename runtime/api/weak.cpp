// The functions of weak.h, finalizer.h and identity.h.

#include <tally/finalizer.h>
#include <tally/identity.h>
#include <tally/weak.h>

#include "api/checks.h"
#include "base/check.h"
#include "base/error.h"
#include "gc/identity_hash.h"

using tally::Address;
using tally::fail;
using tally::fail_no_record;
using tally::heap_of;
using tally::is_object_of;

tally_weak* tally_weak_new(tally_mutator* self, const void* object) {
  if (!is_object_of(self, object, "make a weak handle for")) return nullptr;
  tally_weak* weak = heap_of(self).state.weak_handles.try_create(Address::of(object));
  if (weak == nullptr) fail_no_record("weak handle");
  return weak;
}

void* tally_weak_get(const tally_weak* weak) { return weak->object.as(); }

void tally_weak_free(tally_mutator* self, tally_weak* weak) {
  if (weak != nullptr) tally::running(self).heap->state.weak_handles.destroy(*weak);
}

tally_status tally_weak_roots_add(tally_heap* heap, tally_roots_fn callback, void* data) {
  return tally::add_callback(heap, heap->state.weak_callbacks, {callback, data});
}

void tally_weak_roots_remove(tally_heap* heap, tally_roots_fn callback, void* data) {
  tally::remove_entry(heap, heap->state.weak_callbacks, {callback, data});
}

tally_finalizer* tally_finalizer_add(tally_mutator* self, const void* object, tally_finalize_fn finalize, void* data) {
  if (!is_object_of(self, object, "add a finalizer to")) return nullptr;
  if (finalize == nullptr) {
    fail(TALLY_ERROR_INVALID, "the finalizer is null");
    return nullptr;
  }
  tally_finalizer* finalizer = heap_of(self).state.finalizers.try_add(Address::of(object), finalize, data);
  if (finalizer == nullptr) fail_no_record("finalizer");
  return finalizer;
}

void tally_finalizer_cancel(tally_mutator* self, tally_finalizer* finalizer) {
  if (finalizer != nullptr) tally::running(self).heap->state.finalizers.cancel(*finalizer);
}

size_t tally_finalizers_pending(const tally_heap* heap) { return heap->state.finalizers.queued(); }

// A finalizer may unwind through this, so it holds nothing during the call.
size_t tally_finalizers_run(tally_mutator* self, size_t most) {
  tally::Finalizers& finalizers = tally::running(self).heap->state.finalizers;
  size_t count = 0;
  for (; count < most; ++count) {
    tally_poll(self);
    const auto next = finalizers.take();
    if (!next) break;
    next->finalize(self, next->object.as(), next->data);
  }
  return count;
}

bool tally_finalizers_drain(tally_mutator* self) {
  tally::Finalizers& finalizers = tally::running(self).heap->state.finalizers;
  for (int round = 0;; ++round) {
    finalizers.queue_all();
    if (finalizers.queued() == 0 || round == TALLY_FINALIZER_ROUNDS) return finalizers.queued() == 0;
    tally_finalizers_run(self, finalizers.queued());
  }
}

tally_status tally_pin(tally_mutator* self, const void* object) {
  if (!is_object_of(self, object, "pin")) return TALLY_ERROR_INVALID;
  return heap_of(self).state.pins.try_pin(Address::of(object)) ? TALLY_OK : fail_no_record("pin");
}

tally_status tally_unpin(tally_mutator* self, const void* object) {
  if (!is_object_of(self, object, "unpin")) return TALLY_ERROR_INVALID;
  if (heap_of(self).state.pins.try_unpin(Address::of(object))) return TALLY_OK;
  // Few callers look at this status, and an unpin too many takes away someone else's pin.
  const tally_status status =
      fail(TALLY_ERROR_INVALID, "cannot unpin %p: it has no pin; was it unpinned twice?", object);
  if (heap_of(self).state.config.verify) tally::die("--gc-verify: %s", tally_last_error());
  return status;
}

uint64_t tally_identity_hash(const void* object) { return tally::identity_hash_of(Address::of(object)); }
