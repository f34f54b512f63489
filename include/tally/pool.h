/* The `manual` and `internal` spaces: blocks that the VM frees by hand, on mimalloc. Nothing here collects.
 *
 * Any thread may allocate, and free any block, attached or not. Callbacks that run inside a collection may free, but
 * must not allocate. An allocation that fails gives null, with the cause in `tally_last_error`, and counts nothing.
 *
 * A `label` is a registered type, under whose name reports list the allocation, or 0 for none. */
#ifndef TALLY_POOL_H
#define TALLY_POOL_H

#include <tally/base.h>
#include <tally/object.h>
#include <tally/stats.h>

#define TALLY_POOL_ALIGNMENT 16u /* Of every block. */
#define TALLY_POOL_MAX_ALIGNMENT (1u << 20)

/* One of the two spaces of one heap. All of it is private. */
typedef struct tally_pool {
  uint64_t impl_serial; /* No other pool in the process ever has it. */
  size_t impl_slot;     /* In `tally_impl_pool_slots`. */
} tally_pool;

/* The pool of TALLY_SPACE_MANUAL or TALLY_SPACE_INTERNAL: the same at every call, and good for the heap's life.
 * The first call in a process loads mimalloc. Gives null on failure. */
TALLY_API tally_pool* tally_pool_open(tally_heap* heap, tally_space space);

/* `alignment` is a power of two, up to TALLY_POOL_MAX_ALIGNMENT. The block cannot be reallocated, and is freed by
 * `tally_pool_free_aligned` with the same size and alignment. */
TALLY_API void* tally_pool_alloc_aligned(tally_pool* pool, size_t size, size_t alignment, tally_type label);
TALLY_API void tally_pool_free_aligned(tally_pool* pool, void* block, size_t size, size_t alignment);

/* Changes a block's size and keeps its contents. It counts as a free and an allocation, and also as a move of the
 * bytes kept if the address changes. A null `block` makes it an allocation. If it fails, `block` stays as it was. */
TALLY_API void* tally_pool_realloc(tally_pool* pool, void* block, size_t old_size, size_t new_size, tally_type label);

/* Gives back the free blocks and the budget that the calling thread holds ahead of need. Thread exit does the same. */
TALLY_API void tally_pool_trim(tally_pool* pool);

#define TALLY_IMPL_POOL_INLINE_LISTS 64u
#define TALLY_IMPL_POOL_LISTS 80u
#define TALLY_IMPL_POOL_SLOTS 8u

/* A ledger's `recent` word has a half for allocations (the low one) and a half for frees. Each half is
 *   [guard: 1] [bytes: 18] [guard: 1] [objects: 12]
 * so one add counts a block, and one load gives a reader all four counts. A carry into a guard takes the slow path. */
#define TALLY_IMPL_RECENT_BYTES_SHIFT 13
#define TALLY_IMPL_RECENT_FREES_SHIFT 32
#define TALLY_IMPL_RECENT_GUARDS UINT64_C(0x8000100080001000)

typedef struct __attribute__((may_alias)) tally_impl_free_block {
  struct tally_impl_free_block* next;
} tally_impl_free_block;

typedef struct tally_impl_label_count {
  uint64_t bytes, objects;
} tally_impl_label_count;

/* The part of one thread's account with one pool that the inline paths use. Only that thread writes it. */
typedef struct tally_impl_ledger {
  uint64_t recent;
  int32_t recent_peak; /* The highest `tally_impl_recent_growth` before any of the recent frees. */
  size_t room;         /* What `lists` may still take, in units of TALLY_POOL_ALIGNMENT. */
  size_t label_count;
  tally_impl_label_count* labels;
  tally_impl_free_block* lists[TALLY_IMPL_POOL_LISTS]; /* Inline list n has free blocks of n + 1 units. */
} tally_impl_ledger;

typedef struct tally_impl_pool_slot {
  uint64_t serial;
  tally_impl_ledger* ledger;
} tally_impl_pool_slot;

/* The ledgers that this thread used last. A destroyed pool's entry stays, and never matches again. */
TALLY_API __thread tally_impl_pool_slot tally_impl_pool_slots[TALLY_IMPL_POOL_SLOTS];

/* These find or make the thread's ledger. */
TALLY_API void* tally_impl_pool_alloc_slow(tally_pool* pool, size_t size, tally_type label);
TALLY_API void tally_impl_pool_free_slow(tally_pool* pool, void* block, size_t size);

/* These are for a ledger whose list is empty or full. */
TALLY_API void* tally_impl_ledger_alloc(tally_pool* pool, size_t size, tally_type label, tally_impl_ledger* ledger);
TALLY_API void tally_impl_ledger_free(tally_impl_ledger* ledger, void* block, size_t size);

TALLY_INLINE uint64_t tally_impl_recent_step(size_t size) { return (size << TALLY_IMPL_RECENT_BYTES_SHIFT) + 1; }

/* Allocations less frees. The objects stay in the low bits, and are too few to change which of two has more bytes. */
TALLY_INLINE int32_t tally_impl_recent_growth(uint64_t recent) {
  return (int32_t)recent - (int32_t)(recent >> TALLY_IMPL_RECENT_FREES_SHIFT);
}

/* The owner may read its ledger plainly. Its stores release, as the ledger's sequence lock asks, and so that a reader
 * who sees a block counted also sees it charged. */

TALLY_INLINE void tally_impl_ledger_note_peak(tally_impl_ledger* ledger, uint64_t recent) {
  int32_t growth = tally_impl_recent_growth(recent);
  if (TALLY_IMPL_UNLIKELY(growth > ledger->recent_peak)) {
    __atomic_store_n(&ledger->recent_peak, growth, __ATOMIC_RELEASE);
  }
}

TALLY_INLINE void tally_impl_ledger_count_label(tally_impl_ledger* ledger, size_t size, tally_type label) {
  if (label == 0) return;
  tally_impl_label_count* count = &ledger->labels[label];
  /* Relaxed: they order nothing. */
  __atomic_store_n(&count->bytes, count->bytes + size, __ATOMIC_RELAXED);
  __atomic_store_n(&count->objects, count->objects + 1, __ATOMIC_RELAXED);
}

/* A block that is not zeroed. One of no bytes is a block like any other. */
TALLY_INLINE void* tally_pool_alloc(tally_pool* pool, size_t size, tally_type label) {
  const tally_impl_pool_slot* slot = &tally_impl_pool_slots[pool->impl_slot];
  size_t list = (size - 1) / TALLY_POOL_ALIGNMENT;
  if (TALLY_IMPL_LIKELY(list < TALLY_IMPL_POOL_INLINE_LISTS && slot->serial == pool->impl_serial)) {
    tally_impl_ledger* ledger = slot->ledger;
    tally_impl_free_block* block = ledger->lists[list];
    uint64_t next = ledger->recent + tally_impl_recent_step(size);
    if (TALLY_IMPL_LIKELY(block && !((uint32_t)next & (uint32_t)TALLY_IMPL_RECENT_GUARDS) &&
                          (label == 0 || label < ledger->label_count))) {
      ledger->lists[list] = block->next;
      ledger->room += list + 1;
      __atomic_store_n(&ledger->recent, next, __ATOMIC_RELEASE);
      tally_impl_ledger_count_label(ledger, size, label);
      return block;
    }
    return tally_impl_ledger_alloc(pool, size, label, ledger);
  }
  return tally_impl_pool_alloc_slow(pool, size, label);
}

/* `size` is what the block was allocated, or last reallocated, with: --gc-verify checks it. Accepts null. */
TALLY_INLINE void tally_pool_free(tally_pool* pool, void* block, size_t size) {
  if (!block) return;
  const tally_impl_pool_slot* slot = &tally_impl_pool_slots[pool->impl_slot];
  size_t list = (size - 1) / TALLY_POOL_ALIGNMENT;
  if (TALLY_IMPL_LIKELY(list < TALLY_IMPL_POOL_INLINE_LISTS && slot->serial == pool->impl_serial)) {
    tally_impl_ledger* ledger = slot->ledger;
    uint64_t recent = ledger->recent;
    uint64_t next = recent + (tally_impl_recent_step(size) << TALLY_IMPL_RECENT_FREES_SHIFT);
    if (TALLY_IMPL_LIKELY(ledger->room > list && !(next & TALLY_IMPL_RECENT_GUARDS))) {
      ledger->room -= list + 1;
      ((tally_impl_free_block*)block)->next = ledger->lists[list];
      ledger->lists[list] = (tally_impl_free_block*)block;
      tally_impl_ledger_note_peak(ledger, recent);
      __atomic_store_n(&ledger->recent, next, __ATOMIC_RELEASE);
    } else {
      tally_impl_ledger_free(ledger, block, size);
    }
  } else {
    tally_impl_pool_free_slow(pool, block, size);
  }
}

#endif
