// The functions of external.h.

#include <tally/external.h>

#include "api/checks.h"
#include "api/heap.h"
#include "api/no_room.h"
#include "api/tracing.h"

namespace tally {
namespace {

ExternalSpace& external_of(tally_mutator* self) { return heap_of(self).state.external; }

tally_status finish_declaring(tally_mutator* self, bool succeeded, std::size_t bytes) {
  tally_heap& heap = heap_of(self);
  if (!succeeded) return fail_no_room(heap.state.books, TALLY_SPACE_EXTERNAL, bytes);
  heap.allocator.note_external_growth(MutatorState::of(self));
  return TALLY_OK;
}

}  // namespace
}  // namespace tally

using tally::external_of;
using tally::heap_of;
using tally::trace::Caller;
using tally::trace::FreeCause;

tally_status tally_external_declare(tally_mutator* self, size_t bytes) {
  const bool succeeded = external_of(self).try_declare(bytes);
  if (succeeded) heap_of(self).recorder.note_declaration(Caller::here(), bytes);
  return tally::finish_declaring(self, succeeded, bytes);
}

tally_status tally_external_retract(tally_heap* heap, size_t bytes) {
  if (heap->state.external.try_retract(bytes)) {
    heap->recorder.note_retraction(bytes);
    return TALLY_OK;
  }
  return tally::fail(TALLY_ERROR_INVALID, "cannot retract %zu external bytes: no declaration of that size is left",
                     bytes);
}

tally_external* tally_external_tie(tally_mutator* self, const void* owner, size_t bytes, tally_release_fn release,
                                   void* data) {
  if (!tally::is_object_of(self, owner, "tie external bytes to")) return nullptr;
  if (release != nullptr) tally::heap_of(self).idle.note_callback();
  tally_external* tie = external_of(self).try_tie(tally::Address::of(owner), bytes, release, data);
  if (tie != nullptr) tally::tracing::note_tie(heap_of(self), *tie, Caller::here());
  tally::finish_declaring(self, tie != nullptr, bytes);
  return tie;
}

tally_status tally_external_resize(tally_mutator* self, tally_external* tie, size_t bytes) {
  const bool succeeded = external_of(self).try_resize(*tie, bytes);
  if (succeeded) {
    tally::tracing::note_untie(heap_of(self), *tie, FreeCause::kResized);
    tally::tracing::note_tie(heap_of(self), *tie, Caller::here());
  }
  return tally::finish_declaring(self, succeeded, bytes);
}

void tally_external_untie(tally_mutator* self, tally_external* tie) {
  if (tie == nullptr) return;
  tally::tracing::note_untie(heap_of(self), *tie, FreeCause::kVm);
  external_of(self).untie(*tie);
}
