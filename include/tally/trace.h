/* Allocation tracing: who allocated each block, and what became of it. docs/tracing.md is the manual.
 *
 * Any thread may make these calls, attached or not, but not from a callback that runs in a collection. None collects.
 * While no trace is running, those that report something return at once. Names and labels are copied, and cut to
 * TALLY_TRACE_MAX_NAME bytes. */
#ifndef TALLY_TRACE_H
#define TALLY_TRACE_H

#include <tally/base.h>
#include <tally/code.h>
#include <tally/options.h>
#include <tally/stats.h>

#define TALLY_TRACE_MAX_NAME 1024u
#define TALLY_TRACE_MAX_OWNERS 64u

/* Starts a trace in the file at `path`, where %p is the process id. It is set up by the --mem-trace-* flags of
 * `options`, or by the heap's own if that is null. A heap runs one trace at a time. */
TALLY_API tally_status tally_trace_start(tally_heap* heap, const char* path, const tally_options* options);
/* Both return once every event so far is in the file, and fail if there is no trace or a write has failed.
 * Destroying the heap stops its trace, and so does `exit`. */
TALLY_API tally_status tally_trace_flush(tally_heap* heap);
TALLY_API tally_status tally_trace_stop(tally_heap* heap);
TALLY_API bool tally_trace_is_running(const tally_heap* heap);

/* Leaks. A live object is known to be one only if a full collection has kept it, so collect before a trace ends. */

/* The program is over: what it holds now has leaked, whatever the VM goes on to free. */
TALLY_API void tally_trace_teardown(tally_heap* heap);
/* From now on the `manual` space's blocks belong to the VM's own collector, and may be garbage. Lasts across traces. */
TALLY_API void tally_trace_vm_collects(tally_heap* heap);
/* That collector has just freed all its garbage. */
TALLY_API void tally_trace_vm_collected(tally_heap* heap);
/* The block of `manual` or `internal` that starts at `block` is the VM's own state, and no leak, whoever caused it to
 * be allocated. The trace takes it as freed now, so call this just before the teardown. Any other address is ignored.
 */
TALLY_API void tally_trace_forget(tally_heap* heap, const void* block);
/* Embeds a line such as "leak:intern_symbol" in this trace and all later ones. */
TALLY_API tally_status tally_trace_suppress(tally_heap* heap, const char* line);

/* Guest stacks. */

/* What a stack callback fills. It is good during that call. */
typedef struct tally_backtrace {
  uint32_t room;   /* How many more frames it takes. */
  tally_type type; /* Of the allocation, or 0. */
  bool sees_all;   /* Each allocation of this thread in that space comes to the callback. */
} tally_backtrace;

typedef struct tally_frame {
  const char* function TALLY_IMPL_ZERO;
  size_t function_length TALLY_IMPL_ZERO; /* Zero: up to its null byte. */
  const char* file TALLY_IMPL_ZERO;
  uint32_t line TALLY_IMPL_ZERO;
  uint64_t key TALLY_IMPL_ZERO; /* If not zero, a number that stands for all this, such as a bytecode address. */
} tally_frame;

typedef struct tally_backtrace_source {
  /* Adds the running guest frames, innermost first. With none, the trace takes native frames. It runs on the
   * allocating thread, while the old block of a reallocation is still there. It must return, not `longjmp`. What it
   * allocates is traced with no stack. */
  void (*walk)(tally_backtrace* stack, void* data) TALLY_IMPL_ZERO;
  /* Optional, for a VM that keeps its line numbers exact only at a price. In the `manual` and `internal` spaces it is
   * told some 2 KiB of allocation ahead that a walk is near, and afterwards that none is. */
  void (*expect_walk)(bool is_near, void* data) TALLY_IMPL_ZERO;
  void* data TALLY_IMPL_ZERO;
} tally_backtrace_source;

TALLY_API tally_status tally_impl_trace_stacks_set(tally_heap* heap, const tally_backtrace_source* source, size_t size);
TALLY_API bool tally_impl_backtrace_add(tally_backtrace* stack, const tally_frame* frame, size_t size);

/* For the calling thread, in this trace and later ones. Null removes it. */
TALLY_INLINE tally_status tally_trace_stacks_set(tally_heap* heap, const tally_backtrace_source* source) {
  return tally_impl_trace_stacks_set(heap, source, sizeof *source);
}

/* Gives whether there is room for another. Frames past the room are ignored. */
TALLY_INLINE bool tally_backtrace_add(tally_backtrace* stack, const tally_frame* frame) {
  return tally_impl_backtrace_add(stack, frame, sizeof *frame);
}
/* Adds the frame that this thread gave with `key` before. False if that is not remembered: then describe it. */
TALLY_API bool tally_backtrace_add_known(tally_backtrace* stack, uint64_t key);
/* For when keys may have changed their meaning, as when code has been freed. */
TALLY_API void tally_backtrace_forget_keys(tally_backtrace* stack);

/* Names `size` bytes of a block of code for native stacks, until the block is freed or they are named again. */
TALLY_API tally_status tally_trace_name_code(const tally_code* code, size_t offset, size_t size, const char* name);

/* Owners, steps and accesses. */

/* Opens a scope on the calling thread, inside those that are open: it owns what the thread allocates. Scopes work
 * across traces. Those past TALLY_TRACE_MAX_OWNERS are ignored. Gives the number that were open before it. */
TALLY_API size_t tally_trace_owner_push(tally_heap* heap, const char* label);
/* Closes scopes until `depth` are left, so it also serves after a `longjmp`. */
TALLY_API void tally_trace_owner_pop(tally_heap* heap, size_t depth);
/* Gives the block that holds `address` to the open scopes, with `label` inside them unless it is null. */
TALLY_API void tally_trace_owner_set(tally_heap* heap, const void* address, const char* label);

/* Begins a step, such as a request or a frame, and ends the one before. `label` may be null. */
TALLY_API void tally_trace_step(tally_heap* heap, const char* label);

typedef enum tally_access { TALLY_ACCESS_READ, TALLY_ACCESS_WRITE } tally_access;

/* Notes a use of every traced block that these bytes touch. */
TALLY_API void tally_trace_access(tally_heap* heap, const void* address, size_t size, tally_access access);

/* A live block's history. Times are since the trace began. The strings are good until it stops, and never null. */
typedef struct tally_block_info {
  uint64_t id; /* As in the file. */
  const void *address, *first_address;
  uint64_t size;
  tally_space space;
  const char *pool, *type, *owner; /* The innermost owner. */
  const char *function, *file;     /* Of the innermost frame, if that is a guest's or in named code. */
  uint32_t line;
  uint64_t thread;             /* The kernel's id. */
  uint64_t born_ns, born_step; /* Steps count from 1. */
  uint64_t collections, moves; /* Since it was born. */
  uint64_t accesses, last_access_ns;
} tally_block_info;

TALLY_API bool tally_impl_trace_find(tally_heap* heap, const void* address, tally_block_info* out, size_t size);

/* The traced block that holds `address`: one of a named pool before the block round it. False if there is none. It
 * waits for the events so far, and then takes logarithmic time. */
TALLY_INLINE bool tally_trace_find(tally_heap* heap, const void* address, tally_block_info* out) {
  return tally_impl_trace_find(heap, address, out, sizeof *out);
}

/* Named pools: the VM's own sub-allocators. Their blocks are traced, but count in no space: the memory that they are
 * cut from has been counted already. Blocks of one pool do not overlap. */

typedef struct tally_trace_pool tally_trace_pool;

/* `space` is where its memory comes from. A name and space give the same pool each time, for the heap's life. Null on
 * failure, which the next three accept. */
TALLY_API tally_trace_pool* tally_trace_pool_register(tally_heap* heap, const char* name, tally_space space);
/* `label` is a registered type, or 0. */
TALLY_API void tally_trace_pool_alloc(tally_trace_pool* pool, const void* block, size_t size, tally_type label);
TALLY_API void tally_trace_pool_free(tally_trace_pool* pool, const void* block);
/* Frees its blocks that start in these bytes. */
TALLY_API void tally_trace_pool_reset(tally_trace_pool* pool, const void* start, size_t size);

#endif
