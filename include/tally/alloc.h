/* Allocation. Every function here may collect.
 *
 * `size` includes the header. Each gives null, with the cause in `tally_last_error`, when the size is impossible or a
 * last compacting collection leaves no room; the heap stays usable. An out-of-memory handler (guest.h) comes first.
 *
 * A new object of any size may be initialised by plain assignment until the next call that may collect, or until it is
 * stored into another object. After that, references go through store.h. */
#ifndef TALLY_ALLOC_H
#define TALLY_ALLOC_H

#include <tally/base.h>
#include <tally/mutator.h>
#include <tally/object.h>

/* Larger objects go to the `humongous` space and never move. */
#define TALLY_MAX_SMALL_SIZE 16384u

#define TALLY_IMPL_COUNT_BITS 16
/* `impl_most_payload` turns away no object of up to this size, so a constant one needs no test. */
#define TALLY_IMPL_ALWAYS_INLINE_SIZE 128u

TALLY_API void* tally_impl_alloc_slow(tally_mutator* self, tally_type type, size_t size, bool zeroed);

TALLY_INLINE size_t tally_impl_round_size(size_t size) { return (size + 7) & ~(size_t)7; }

/* For a bump allocator. Stores leave a core in order, so one that misses the nearest cache holds up all behind it. */
TALLY_INLINE void tally_impl_prefetch_ahead(uintptr_t top) { __builtin_prefetch((const void*)(top + 2048), 1); }

TALLY_INLINE uint64_t tally_impl_header_word(tally_type type, size_t size) { return (uint64_t)type << 32 | size << 16; }

/* A few stores for a small constant size. Any other is hidden from the compiler, so that it calls `memset`: knowing a
 * bound on it, gcc would pick a string instruction that is slow to start. */
TALLY_INLINE void tally_impl_zero(void* start, size_t size) {
  if (!__builtin_constant_p(size) || size > 80) __asm__("" : "+r"(size));
  __builtin_memset(start, 0, size);
}

TALLY_INLINE void* tally_impl_alloc(tally_mutator* self, tally_type type, size_t size, bool zeroed) {
  size_t payload = size - sizeof(tally_header);
  if ((__builtin_constant_p(size) && payload <= TALLY_IMPL_ALWAYS_INLINE_SIZE - sizeof(tally_header)) ||
      TALLY_IMPL_LIKELY(payload <= self->impl_most_payload)) {
    size_t rounded = tally_impl_round_size(size);
    /* Relaxed: only this thread writes the cursor, and the one word gives readers both bytes and objects.
     * A late sight of a lowered limit only delays the collector. */
    uint64_t cursor = __atomic_load_n(&self->impl_cursor, __ATOMIC_RELAXED);
    uint64_t next = cursor + (rounded << TALLY_IMPL_COUNT_BITS | 1);
    if (TALLY_IMPL_LIKELY(next <= __atomic_load_n(&self->impl_limit, __ATOMIC_RELAXED))) {
      __atomic_store_n(&self->impl_cursor, next, __ATOMIC_RELAXED);
      tally_word* object = (tally_word*)(cursor >> TALLY_IMPL_COUNT_BITS);
      if (!object) __builtin_unreachable(); /* Spares the caller's null test on this path. */
      tally_impl_prefetch_ahead((uintptr_t)object);
      object[0] = tally_impl_header_word(type, rounded);
      if (zeroed) tally_impl_zero(object + 1, rounded - sizeof(tally_header));
      return object;
    }
  }
  return tally_impl_alloc_slow(self, type, size, zeroed);
}

/* A zeroed object. */
TALLY_INLINE void* tally_alloc(tally_mutator* self, tally_type type, size_t size) {
  return tally_impl_alloc(self, type, size, true);
}

/* Skips the zeroing. The caller fills every reference before the next call that may collect. */
TALLY_INLINE void* tally_alloc_uninit(tally_mutator* self, tally_type type, size_t size) {
  return tally_impl_alloc(self, type, size, false);
}

/* `fixed + count * each`, or a size that every allocation refuses if that overflows. Never collects. */
TALLY_INLINE size_t tally_array_size(size_t fixed, size_t count, size_t each) {
  size_t size = 0;
  return __builtin_mul_overflow(count, each, &size) || __builtin_add_overflow(size, fixed, &size) ? SIZE_MAX : size;
}

/* A zeroed object whose address holds for life. */
TALLY_API void* tally_alloc_non_movable(tally_mutator* self, tally_type type, size_t size);

/* A new object with the type, VM bits and contents of `object`, cut or padded with zeros to `size` rounded up to 8, and
 * non-movable if `object` was allocated so. `object` needs no root during the call, and is not changed. */
TALLY_API void* tally_resize(tally_mutator* self, void* object, size_t size);

#endif
