// The functions of guest.h.

#include <malloc.h>
#include <tally/guest.h>

#include <cinttypes>

#include "api/heap.h"
#include "api/structs.h"
#include "base/error.h"

using tally::fail;
using tally::GcConfig;

void tally_impl_limit_read(const tally_heap* heap, tally_limit_info* out, size_t size) {
  tally::copy_out(heap->state.limit_info(), out, size);
}

tally_status tally_limit_set(tally_heap* heap, uint64_t bytes) {
  if (bytes < GcConfig::kMinLimitBytes || bytes > GcConfig::kMaxLimitBytes) {
    return fail(TALLY_ERROR_INVALID, "cannot set the limit to %" PRIu64 " bytes: expected 1 MiB to 256 TiB", bytes);
  }
  tally::Books& books = heap->state.books;
  if (!books.try_set_limit(bytes)) {
    heap->pools.trim_this_thread();
    heap->release_free_pages();
    if (!books.try_set_limit(bytes)) {
      return fail(TALLY_ERROR_OUT_OF_MEMORY,
                  "cannot lower the limit to %" PRIu64 " bytes: %" PRIu64 " are in use, and %" PRIu64
                  " are needed in reserve; tally_trim may free some",
                  bytes, books.committed(), tally::Books::reserve_within(bytes));
    }
  }
  heap->state.limit_was_set.store(true);
  heap->pools.reseat_threads();
  return TALLY_OK;
}

void tally_oom_handler_set(tally_heap* heap, tally_oom_fn handler, void* data) {
  heap->oom_handler.set({handler, data});
}

void tally_release_free_memory(tally_heap* heap) {
  heap->pools.trim_this_thread();
  heap->release_free_pages();
  malloc_trim(0);  // Arenas, frames and tables come from `malloc`.
}

void tally_trim(tally_mutator* self) {
  tally_collect(self, TALLY_COLLECT_COMPACT);
  tally_release_free_memory(tally_heap_of(self));
}

void tally_idle_allow_callbacks(tally_heap* heap) { heap->idle.allow_callbacks(); }
