/* Living in someone else's process: the limit, running out of memory, and giving memory back. */
#ifndef TALLY_GUEST_H
#define TALLY_GUEST_H

#include <tally/base.h>
#include <tally/object.h>
#include <tally/stats.h>

typedef enum tally_limit_source {
  TALLY_LIMIT_PHYSICAL_MEMORY,
  TALLY_LIMIT_CGROUP_V1,
  TALLY_LIMIT_CGROUP_V2,
  TALLY_LIMIT_RLIMIT_AS,
  TALLY_LIMIT_FLAG, /* `--mem-limit`. */
  TALLY_LIMIT_CALL  /* `tally_limit_set`. */
} tally_limit_source;

/* The name used in the JSON report, or null when out of range. Never collects. */
TALLY_API const char* tally_limit_source_name(tally_limit_source source);

typedef struct tally_limit_info {
  uint64_t bytes;
  tally_limit_source source;
  uint64_t source_bytes; /* What the source allows the whole process, of which `bytes` is the heap's share. */
  const char* path;      /* The cgroup file that says so, or else empty. Good for the heap's life. */
} tally_limit_info;

TALLY_API void tally_impl_limit_read(const tally_heap* heap, tally_limit_info* out, size_t size);

/* From any thread. Never collects. */
TALLY_INLINE tally_limit_info tally_limit_read(const tally_heap* heap) {
  tally_limit_info info;
  tally_impl_limit_read(heap, &info, sizeof info);
  return info;
}

/* `bytes` is from 1 MiB to 256 TiB. It gives up free memory to get under a lower limit, and fails, with the limit
 * unchanged, if that is not enough. From any thread, but not from a callback that runs in a collection. Never collects.
 */
TALLY_API tally_status tally_limit_set(tally_heap* heap, uint64_t bytes);

typedef struct tally_oom_info {
  tally_heap* heap;
  tally_mutator* self;
  tally_type type;
  uint32_t attempt; /* 1 in the first call for this allocation. */
  uint64_t request_bytes, committed_bytes, limit_bytes;
} tally_oom_info;

/* Runs when an object finds no room even after a compacting collection, on the allocating thread, and perhaps on
 * several at once. The other mutators are running, no lock is held, and `tally_last_error` has the cause. The spaces
 * that never collect do not call it.
 *
 * It may make any call that the allocation's caller could. True has the allocation tried again; false makes it give
 * null, as does the eighth true in a row that brought no room. An allocation that fails inside it gives null at once.
 *
 * It may throw or `longjmp`. After a `longjmp`, call `tally_root_rewind` even if the VM pushed no root: `tally_resize`
 * does. */
typedef bool (*tally_oom_fn)(const tally_oom_info* info, void* data);

/* Null removes it. Other mutators may still be running the old one. From any thread, but not from a callback that runs
 * in a collection. Never collects. */
TALLY_API void tally_oom_handler_set(tally_heap* heap, tally_oom_fn handler, void* data);

/* Gives the OS the free memory of every space, but for the few blocks that other threads' pools keep at hand. Also
 * asks mimalloc and `malloc` to give back theirs. From any thread, but not from a callback. Never collects. */
TALLY_API void tally_release_free_memory(tally_heap* heap);

/* A compacting collection, then `tally_release_free_memory`. Collects. */
TALLY_API void tally_trim(tally_mutator* self);

/* A heap whose mutators have all left, and which has gone quiet, is collected on Tally's timer thread. One that has
 * ever had a root, stack, listener or release callback is collected in the next `tally_leave` instead, until this call
 * says that they may run on that thread. From any thread. Never collects. */
TALLY_API void tally_idle_allow_callbacks(tally_heap* heap);

#endif
