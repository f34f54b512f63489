/* Mutators: the threads that use a heap's objects. */
#ifndef TALLY_MUTATOR_H
#define TALLY_MUTATOR_H

#include <tally/base.h>
#include <tally/object.h>

#define TALLY_IMPL_CHUNK_SHIFT 22

/* A byte for each 4 MiB of address space from chunk `first` on: not zero where the heap has objects. */
typedef struct tally_impl_chunk_map {
  const uint8_t* kinds;
  uintptr_t first, count;
} tally_impl_chunk_map;

#define TALLY_IMPL_CHUNK_ALL_OLD 1u

TALLY_INLINE unsigned tally_impl_chunk_kind(const tally_impl_chunk_map* map, uintptr_t address) {
  uintptr_t index = (address >> TALLY_IMPL_CHUNK_SHIFT) - map->first;
  /* Relaxed: an entry changes before the first object that it matters to exists, or else with the world stopped. */
  return TALLY_IMPL_LIKELY(index < map->count) ? __atomic_load_n(&map->kinds[index], __ATOMIC_RELAXED) : 0;
}

/* The part of a mutator that the inline paths use. All of it is private. */
struct tally_mutator {
  uint64_t impl_cursor; /* The next address in the high 48 bits; the buffer's object count in the low 16. */
  uint64_t impl_limit;  /* The highest cursor allowed. Lowered to send allocation to the slow path. */
  struct tally_root* impl_roots;
  uintptr_t impl_young_start, impl_young_span; /* No young object is more than the span above the start. */
  uint32_t impl_stop_requested;
  uint32_t impl_most_payload;       /* Objects with more bytes after their header go to the slow path. */
  tally_impl_chunk_map impl_chunks; /* May be outgrown, and then all zeros: the slow path renews it. */
  tally_impl_decoder impl_decoder;
};

/* Makes the calling thread a mutator of `heap`, once. Gives null on failure. The result is for this thread alone.
 * A thread that is a mutator of several heaps must have left all but one of them. May collect. */
TALLY_API tally_mutator* tally_attach(tally_heap* heap);

/* Drops the mutator and its scoped roots; its counts stay in the books. Thread exit does the same, after the
 * thread's own destructors. If the thread exits after `tally_leave`, its stack callback may run until then, so what
 * that reads must not lie in the thread's frames. May collect. */
TALLY_API void tally_detach(tally_mutator* self);

/* Never collects. */
TALLY_API tally_heap* tally_heap_of(const tally_mutator* self);

TALLY_API void tally_impl_poll_slow(tally_mutator* self);

/* A safepoint. Other threads' collections wait until this thread allocates, polls or leaves, so call it in loops that
 * may run long without allocating. May collect. */
TALLY_INLINE void tally_poll(tally_mutator* self) {
  /* Relaxed: a late sight of the flag only delays the collector. The slow path synchronizes. */
  if (TALLY_IMPL_UNLIKELY(__atomic_load_n(&self->impl_stop_requested, __ATOMIC_RELAXED))) tally_impl_poll_slow(self);
}

/* Bracket native code that may block. In between, collections go ahead without this thread and update its roots, so
 * it must touch no root and no movable object, and pass `self` to nothing but `tally_enter` or `tally_detach`.
 * They do not nest. Both may collect. */
TALLY_API void tally_leave(tally_mutator* self);
TALLY_API void tally_enter(tally_mutator* self);

#endif
