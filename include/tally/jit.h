/* For compilers that emit the inline paths themselves, and that put references in their code. Nothing here collects.
 * docs/language.md gives the instruction sequences. */
#ifndef TALLY_JIT_H
#define TALLY_JIT_H

#include <tally/base.h>
#include <tally/code.h>
#include <tally/object.h>

typedef struct tally_jit_info {
  uint64_t version; /* Changes whenever a sequence does. */

  /* Offsets in a `tally_mutator`. The flag has 32 bits, and the others 64. */
  uint64_t cursor_offset, limit_offset;
  uint64_t young_start_offset, young_span_offset;
  uint64_t stop_flag_offset;

  uint64_t cursor_shift; /* From an address or a size to its place in the cursor. */
  uint64_t max_small_size;
  uint64_t header_size_shift, header_type_shift; /* A new header is these two fields, and zeros. */
  uint64_t old_mask;                             /* In the header's first byte. */
  uint64_t address_mask;                         /* Of the heap's encoding, so set that first. */

  /* The slow paths. The first two may collect. A barrier follows the store, and reads the slot itself. */
  void* (*alloc)(tally_mutator* self, tally_type type, size_t size, bool zeroed);
  void (*poll)(tally_mutator* self);
  void (*barrier)(tally_mutator* self, void* object, void* slot);
  void (*barrier_value)(tally_mutator* self, void* object, void* slot);
} tally_jit_info;

TALLY_API void tally_impl_jit_info_read(const tally_heap* heap, tally_jit_info* info, size_t info_size);

TALLY_INLINE tally_jit_info tally_jit_info_read(const tally_heap* heap) {
  tally_jit_info info;
  tally_impl_jit_info_read(heap, &info, sizeof info);
  return info;
}

/* Where a block of code holds references: each is 8 bytes at any offset, such as an immediate or a literal. */
typedef struct tally_code_refs {
  const size_t* refs TALLY_IMPL_ZERO; /* The offsets of raw pointers. Copied. */
  size_t ref_count TALLY_IMPL_ZERO;
  const size_t* values TALLY_IMPL_ZERO; /* And of encoded values. */
  size_t value_count TALLY_IMPL_ZERO;
  /* An object of this heap, such as the function that the code belongs to. The references then keep nothing alive
   * unless it is, and are forgotten when it dies: so keep it alive while the code runs. */
  const void* owner TALLY_IMPL_ZERO;
} tally_code_refs;

TALLY_API tally_status tally_impl_code_track(tally_mutator* self, tally_code* code, const tally_code_refs* refs,
                                             size_t refs_size);

/* From now until the block is freed, collections keep those objects alive and rewrite the references when they move.
 * It replaces what an earlier call said. Call it after writing or patching any of them, before the next call that may
 * collect. On failure the earlier list stands. */
TALLY_INLINE tally_status tally_code_track(tally_mutator* self, tally_code* code, const tally_code_refs* refs) {
  return tally_impl_code_track(self, code, refs, sizeof *refs);
}

#endif
