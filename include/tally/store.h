/* Reading and writing the references in objects. Nothing here collects or fails.
 *
 * `object` is the heap object that holds `slot`. Functions that end in `_value` or `_values` take encoded words; the
 * others take raw pointers. A word that is no reference may also be written by plain assignment. */
#ifndef TALLY_STORE_H
#define TALLY_STORE_H

#include <tally/base.h>
#include <tally/mutator.h>
#include <tally/object.h>

TALLY_API void tally_impl_remember(tally_mutator* self, void* object, uintptr_t tagged_slot);
TALLY_API void tally_impl_remember_if_young(tally_mutator* self, void* object, uintptr_t tagged_slot, uintptr_t target);

/* Relaxed: another thread may be setting the hash's bit, but this one changes only with the world stopped. */
TALLY_INLINE bool tally_impl_is_old(const void* object) {
  /* NOLINTNEXTLINE: null is in no chunk. */
  return (__atomic_load_n(&((const tally_header*)object)->impl_bits, __ATOMIC_RELAXED) & TALLY_IMPL_OLD_BIT) != 0;
}

/* Relaxed: the range is widened before any young object exists outside it. */
TALLY_INLINE bool tally_impl_may_be_young(const tally_mutator* self, uintptr_t target) {
  return target - self->impl_young_start <= __atomic_load_n(&self->impl_young_span, __ATOMIC_RELAXED);
}

/* The rest of the barrier, for an old `object`. It reads the target's header only where the map shows that there is
 * one, and that it may be young. The slot's address has one added if it holds an encoded value. */
TALLY_INLINE void tally_impl_barrier(tally_mutator* self, void* object, uintptr_t tagged_slot, uintptr_t target) {
  unsigned kind = tally_impl_chunk_kind(&self->impl_chunks, target);
  if (kind > TALLY_IMPL_CHUNK_ALL_OLD) {
    if (!tally_impl_is_old((const void*)target)) tally_impl_remember(self, object, tagged_slot);
  } else if (kind == 0 && target != 0) {
    tally_impl_remember_if_young(self, object, tagged_slot, target);
  }
}

/* The range comes first: an old holder's header is often a cache miss that the VM would not have had. */
TALLY_INLINE void tally_impl_stored_ref(tally_mutator* self, void* object, void* slot, const void* ref) {
  if (tally_impl_may_be_young(self, (uintptr_t)ref) && TALLY_IMPL_UNLIKELY(tally_impl_is_old(object))) {
    tally_impl_barrier(self, object, (uintptr_t)slot, (uintptr_t)ref);
  }
}

/* Bits that only look like an address in the range cost a few more tests, no more. */
TALLY_INLINE void tally_impl_stored_value(tally_mutator* self, void* object, void* slot, uint64_t value) {
  if (tally_impl_may_be_young(self, value & self->impl_decoder.address_mask) &&
      TALLY_IMPL_UNLIKELY(tally_impl_is_old(object))) {
    tally_impl_barrier(self, object, (uintptr_t)slot + 1, tally_impl_decode(&self->impl_decoder, value));
  }
}

/* A store asks for its line only when its turn comes, so the prefetch lets the misses of several overlap.
 * Release: a thread that finds the reference with `tally_load` sees the object's contents. */
TALLY_INLINE void tally_impl_store(void* slot, uint64_t word) {
  __builtin_prefetch(slot, 1);
  __atomic_store_n((tally_word*)slot, word, __ATOMIC_RELEASE);
}

TALLY_INLINE void tally_store(tally_mutator* self, void* object, void* slot, const void* ref) {
  tally_impl_store(slot, (uintptr_t)ref);
  tally_impl_stored_ref(self, object, slot, ref);
}
TALLY_INLINE void tally_store_value(tally_mutator* self, void* object, void* slot, uint64_t value) {
  tally_impl_store(slot, value);
  tally_impl_stored_value(self, object, slot, value);
}

/* Stores `desired` if the slot holds `expected`, in one step, and gives what it held. Sequentially consistent, as the
 * languages that offer it promise. */
TALLY_INLINE void* tally_compare_and_swap(tally_mutator* self, void* object, void* slot, const void* expected,
                                          const void* desired) {
  tally_word held = (uintptr_t)expected;
  if (__atomic_compare_exchange_n((tally_word*)slot, &held, (uintptr_t)desired, false, __ATOMIC_SEQ_CST,
                                  __ATOMIC_SEQ_CST)) {
    tally_impl_stored_ref(self, object, slot, desired);
  }
  return (void*)held;
}
TALLY_INLINE uint64_t tally_compare_and_swap_value(tally_mutator* self, void* object, void* slot, uint64_t expected,
                                                   uint64_t desired) {
  tally_word held = expected;
  if (__atomic_compare_exchange_n((tally_word*)slot, &held, desired, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
    tally_impl_stored_value(self, object, slot, desired);
  }
  return held;
}

/* `object->field = ref`, for a `ref` that allocates: it is evaluated first, so `object` is read after any move.
 * `object` must be a root, or reached from one. Each argument is evaluated once. */
#define TALLY_STORE(self, object, field, ref) TALLY_IMPL_STORE(tally_store, const void*, self, object, field, ref)
#define TALLY_STORE_VALUE(self, object, field, value) \
  TALLY_IMPL_STORE(tally_store_value, uint64_t, self, object, field, value)
#define TALLY_IMPL_STORE(store, Stored, self, object, field, stored)                \
  do {                                                                              \
    Stored tally_impl_stored = (stored);                                            \
    __typeof__(&*(object)) tally_impl_holder = &*(object);                          \
    store((self), tally_impl_holder, &tally_impl_holder->field, tally_impl_stored); \
  } while (0)

/* For a slot that another thread may be storing to; any other slot can be read as a plain field.
 * Acquire: pairs with the release in the stores above. */
TALLY_INLINE uint64_t tally_load_value(const void* slot) {
  return __atomic_load_n((const tally_word*)slot, __ATOMIC_ACQUIRE);
}
TALLY_INLINE void* tally_load(const void* slot) { return (void*)tally_load_value(slot); }

/* Copies `count` slots into `object`. The ranges may overlap, and `from` may be outside the heap. No other thread may
 * use these slots meanwhile. */
TALLY_API void tally_copy(tally_mutator* self, void* object, void* to, const void* from, size_t count);
TALLY_API void tally_copy_values(tally_mutator* self, void* object, void* to, const void* from, size_t count);

/* Sets `count` slots of `object`. No other thread may use them meanwhile. */
TALLY_API void tally_fill(tally_mutator* self, void* object, void* to, const void* ref, size_t count);
TALLY_API void tally_fill_values(tally_mutator* self, void* object, void* to, uint64_t value, size_t count);

#endif
