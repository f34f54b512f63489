/* The `external` space: memory that the VM holds elsewhere on its objects' behalf, such as a bitmap from `malloc`.
 *
 * Declared bytes count toward the limit and the trigger. Nothing here collects: a collection that they call for comes
 * with the next allocation. After a refusal at the limit, a VM may collect and try again. */
#ifndef TALLY_EXTERNAL_H
#define TALLY_EXTERNAL_H

#include <tally/base.h>

/* Bytes that the VM retracts by itself. */

TALLY_API tally_status tally_external_declare(tally_mutator* self, size_t bytes);
/* Undoes one declaration, of the same size. From any thread. It refuses to retract more than is declared. */
TALLY_API tally_status tally_external_retract(tally_heap* heap, size_t bytes);

/* Bytes that are retracted when their owner dies. */

/* Good while its owner is reachable, until it is untied. */
typedef struct tally_external tally_external;

/* Runs once: on the thread that collected the owner, after the other mutators have resumed, or else at the start of
 * `tally_heap_destroy`. It may read statistics, and free memory in any space that the VM frees by hand. It must not
 * touch objects or ties, make a call that may collect, or unwind. */
typedef void (*tally_release_fn)(void* data);

/* `owner` is an object of this heap, which the tie does not keep alive. It may have several. `release` may be null.
 * Null on failure, and then `release` never runs. */
TALLY_API tally_external* tally_external_tie(tally_mutator* self, const void* owner, size_t bytes,
                                             tally_release_fn release, void* data);
/* Counts as a free and an allocation. On failure the old size stands. */
TALLY_API tally_status tally_external_resize(tally_mutator* self, tally_external* tie, size_t bytes);
/* Retracts the bytes now, as for an explicit `close`. `release` never runs. Accepts null. */
TALLY_API void tally_external_untie(tally_mutator* self, tally_external* tie);

#endif
