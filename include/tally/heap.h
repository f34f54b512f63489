/* A heap's life. A heap owns all its state, so a process may have many. */
#ifndef TALLY_HEAP_H
#define TALLY_HEAP_H

#include <tally/base.h>
#include <tally/options.h>

TALLY_API tally_status tally_impl_heap_create(const tally_options* options, tally_heap** heap, int inline_version);

/* Null `options` mean the defaults. They are copied. Never collects. */
TALLY_INLINE tally_status tally_heap_create(const tally_options* options, tally_heap** heap) {
  return tally_impl_heap_create(options, heap, TALLY_IMPL_INLINE_VERSION);
}

/* Writes the reports that the flags asked for and frees everything, attached mutators and handles included. No other
 * thread may be inside a call on this heap, or make one later. Accepts null. Never collects. */
TALLY_API void tally_heap_destroy(tally_heap* heap);

/* Lets allocation use the last 256 KiB of the limit (an eighth of one under 2 MiB), so that a VM can build and raise
 * its own out-of-memory error. The reserve is held back again once a full collection has made room. Never collects. */
TALLY_API void tally_open_reserve(tally_heap* heap);

#endif
