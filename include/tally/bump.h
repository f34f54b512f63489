/* Arenas, in the `compiler` space, and frame stacks, in the `frames` space. Nothing here collects.
 *
 * Any thread may create one, attached or not, at any time but inside a callback. One thread at a time may use it.
 * Blocks are aligned to 8, are not zeroed, never move and are not traced. Each counts as its size rounded up to 8 (8
 * for none), plus any padding that a larger alignment put before it. A call that fails gives null, with the cause in
 * `tally_last_error`, and changes nothing. Destroying the heap frees those that are left. */
#ifndef TALLY_BUMP_H
#define TALLY_BUMP_H

#include <tally/alloc.h>
#include <tally/base.h>

/* Words here have an address or a number of bytes in the high 48 bits, and a number of blocks in the low 16.
 * The top of the open segment is `impl_in - impl_out`. Allocating adds to one and freeing to the other, so each is a
 * single store, and the two are the statistics as well. */
typedef struct tally_impl_bump {
  uint64_t impl_in, impl_out;
  uint64_t impl_floor, impl_limit; /* The lowest and the highest top that the inline paths may leave. */
  uint64_t impl_high;              /* The highest top that a free has met. */
  uint16_t impl_most_blocks;       /* In this segment, under the depth limit. */
} tally_impl_bump;

#define TALLY_IMPL_BUMP_MAX_INLINE (1u << 18)
#define TALLY_IMPL_BUMP_FOLD_BIT 0x8000u /* In `impl_out`: its count must be folded away before it can carry. */

/* A place to rewind to. It is good until something older than it is freed, or an earlier mark is rewound to. */
typedef struct tally_mark {
  uint64_t impl_top;
} tally_mark;

TALLY_API void* tally_impl_bump_alloc_slow(tally_impl_bump* bump, size_t size, size_t alignment);
TALLY_API void tally_impl_bump_rewind_slow(tally_impl_bump* bump, uint64_t top);
TALLY_API void tally_impl_bump_pop_slow(tally_impl_bump* bump, const void* block);

TALLY_INLINE uint64_t tally_impl_bump_top(const tally_impl_bump* bump) { return bump->impl_in - bump->impl_out; }

TALLY_INLINE void* tally_impl_bump_alloc(tally_impl_bump* bump, size_t size, size_t alignment, bool are_frames) {
  if (TALLY_IMPL_LIKELY(size - 1 < TALLY_IMPL_BUMP_MAX_INLINE && alignment - 1 < 64 &&
                        (alignment & (alignment - 1)) == 0)) {
    uint64_t in = bump->impl_in;
    uint64_t top = in - bump->impl_out;
    uintptr_t address = top >> TALLY_IMPL_COUNT_BITS;
    size_t padding = alignment <= 8 ? 0 : -address & (alignment - 1);
    uint64_t step = (padding + tally_impl_round_size(size)) << TALLY_IMPL_COUNT_BITS | 1;
    if (TALLY_IMPL_LIKELY(top + step <= bump->impl_limit && (!are_frames || (uint16_t)top < bump->impl_most_blocks))) {
      /* Release: a reader that sees this block also sees the frees that made room for it. */
      __atomic_store_n(&bump->impl_in, in + step, __ATOMIC_RELEASE);
      void* block = (void*)(address + padding);
      if (!block) __builtin_unreachable();                 /* Spares the caller's null test on this path. */
      if (!are_frames) tally_impl_prefetch_ahead(address); /* Frames keep to the same few lines. */
      return block;
    }
  }
  return tally_impl_bump_alloc_slow(bump, size, alignment);
}

/* Lowers the top by `step`, if that stays in the open segment. */
TALLY_INLINE bool tally_impl_bump_try_free(tally_impl_bump* bump, uint64_t step) {
  uint64_t top = tally_impl_bump_top(bump);
  uint64_t out = bump->impl_out + step;
  if (TALLY_IMPL_UNLIKELY(step > top - bump->impl_floor || (out & TALLY_IMPL_BUMP_FOLD_BIT) != 0)) return false;
  /* Release: a reader that sees either also sees which segment it belongs to. */
  if (TALLY_IMPL_UNLIKELY(top > bump->impl_high)) __atomic_store_n(&bump->impl_high, top, __ATOMIC_RELEASE);
  __atomic_store_n(&bump->impl_out, out, __ATOMIC_RELEASE);
  return true;
}

TALLY_INLINE tally_mark tally_impl_bump_mark(const tally_impl_bump* bump) {
  tally_mark mark = {tally_impl_bump_top(bump)};
  return mark;
}

TALLY_INLINE void tally_impl_bump_rewind(tally_impl_bump* bump, tally_mark mark) {
  if (!tally_impl_bump_try_free(bump, tally_impl_bump_top(bump) - mark.impl_top)) {
    tally_impl_bump_rewind_slow(bump, mark.impl_top);
  }
}

/* Arenas: scratch memory that is freed in bulk. */

typedef struct tally_arena {
  tally_impl_bump impl;
} tally_arena;

TALLY_API tally_arena* tally_arena_new(tally_heap* heap);
/* Frees its blocks too. Accepts null. */
TALLY_API void tally_arena_free(tally_arena* arena);

TALLY_INLINE void* tally_arena_alloc(tally_arena* arena, size_t size) {
  return tally_impl_bump_alloc(&arena->impl, size, 8, false);
}
/* `alignment` is a power of two. */
TALLY_INLINE void* tally_arena_alloc_aligned(tally_arena* arena, size_t size, size_t alignment) {
  return tally_impl_bump_alloc(&arena->impl, size, alignment, false);
}

TALLY_INLINE tally_mark tally_arena_mark(const tally_arena* arena) { return tally_impl_bump_mark(&arena->impl); }
/* Frees the blocks allocated since `mark`. */
TALLY_INLINE void tally_arena_rewind(tally_arena* arena, tally_mark mark) {
  tally_impl_bump_rewind(&arena->impl, mark);
}
/* Frees all its blocks. */
TALLY_INLINE void tally_arena_reset(tally_arena* arena) { tally_impl_bump_rewind_slow(&arena->impl, 0); }

/* Frame stacks: blocks that are freed newest first. */

typedef struct tally_frames {
  tally_impl_bump impl;
} tally_frames;

/* It holds at most `max_depth` frames; zero leaves only the heap's limit. */
TALLY_API tally_frames* tally_frames_new(tally_heap* heap, size_t max_depth);
/* Frees its frames too. Accepts null. */
TALLY_API void tally_frames_free(tally_frames* frames);

/* After a failure, a depth equal to `max_depth` tells a stack overflow from a lack of memory. */
TALLY_INLINE void* tally_frames_push(tally_frames* frames, size_t size) {
  return tally_impl_bump_alloc(&frames->impl, size, 8, true);
}
/* `frame` is the newest. */
TALLY_INLINE void tally_frames_pop(tally_frames* frames, const void* frame) {
  uint64_t bytes = (tally_impl_bump_top(&frames->impl) >> TALLY_IMPL_COUNT_BITS) - (uintptr_t)frame;
  if (!tally_impl_bump_try_free(&frames->impl, bytes << TALLY_IMPL_COUNT_BITS | 1)) {
    tally_impl_bump_pop_slow(&frames->impl, frame);
  }
}
TALLY_API size_t tally_frames_depth(const tally_frames* frames);

/* For exceptions and `longjmp`: rewinding pops every frame pushed since the mark. */
TALLY_INLINE tally_mark tally_frames_mark(const tally_frames* frames) { return tally_impl_bump_mark(&frames->impl); }
TALLY_INLINE void tally_frames_rewind(tally_frames* frames, tally_mark mark) {
  tally_impl_bump_rewind(&frames->impl, mark);
}

#endif
