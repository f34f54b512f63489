/* The `code` space: machine code that the VM generates. Nothing here collects.
 *
 * A block has two addresses: one that can be written but not run, and one that can be run but not written. Neither
 * ever changes its protection, so other threads go on running the neighbouring blocks. A child of `fork` gets its own
 * copy at the same addresses.
 *
 * Any thread may make these calls, attached or not, at any time but inside a collector's callback. Destroying the heap
 * frees the blocks that are left. */
#ifndef TALLY_CODE_H
#define TALLY_CODE_H

#include <tally/base.h>

#define TALLY_CODE_ALIGNMENT 64u

typedef struct tally_code tally_code;

/* A block of `size` bytes, filled with instructions that trap. Null on failure. */
TALLY_API tally_code* tally_code_alloc(tally_heap* heap, size_t size);
/* No thread may be running it, or run it later. Accepts null. */
TALLY_API void tally_code_free(tally_code* code);

TALLY_API size_t tally_code_size(const tally_code* code);
/* Where it will run. It is known from the start, for relative jumps. */
TALLY_API const void* tally_code_address(const tally_code* code);

/* Until it is published: copy bytes in, or let an assembler write at `tally_code_buffer`, which is null afterwards. */
TALLY_API tally_status tally_code_write(tally_code* code, size_t offset, const void* bytes, size_t count);
TALLY_API void* tally_code_buffer(tally_code* code);

/* Ends the writing and flushes the instruction caches. Once it has succeeded, any thread may run the block. */
TALLY_API tally_status tally_code_publish(tally_code* code);

/* Changes published code, and flushes. Bytes that lie within one aligned 8-byte word change in a single store, so a
 * thread that is running them meets all the old or all the new. No thread may be running the bytes of a longer patch.
 * (AArch64 promises this only for data, and among B, BL, NOP, BRK and a few other instructions.) */
TALLY_API tally_status tally_code_patch(tally_code* code, size_t offset, const void* bytes, size_t count);

#endif
