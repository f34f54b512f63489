/* Heap snapshots: every live object and reference, as a `.heapsnapshot` for Chrome DevTools and `tally retained`. */
#ifndef TALLY_SNAPSHOT_H
#define TALLY_SNAPSHOT_H

#include <tally/base.h>

/* An object has the same id in each snapshot of its heap. That takes a table of 12 bytes an object, which counts toward
 * the limit. This flag adds nothing to the table, so the objects that are new to this snapshot get other ids in the
 * next. It is implied if the table would take more than half of what is left of the limit. */
#define TALLY_SNAPSHOT_FORGET_IDS 1u

/* Each collects in full, and keeps the other mutators stopped while it writes. It takes no room in the heap, so it
 * works in an out-of-memory handler. In `path`, %p is the process id. */
TALLY_API tally_status tally_snapshot_write(tally_mutator* self, const char* path, unsigned flags);

/* Takes the next piece of the file, and gives false to give up. It must call nothing of this heap's, and not unwind. */
typedef bool (*tally_snapshot_sink_fn)(const char* bytes, size_t size, void* data);

TALLY_API tally_status tally_snapshot_stream(tally_mutator* self, tally_snapshot_sink_fn sink, void* data,
                                             unsigned flags);

/* Call when the program has ended, while the VM's roots are still in place. It writes the file of `--mem-snapshot`,
 * unless running out of memory has done so, and only then collects. A failure is reported on stderr.
 *
 * Without this call, `tally_heap_destroy` writes the file. By then only handles and pins are roots, and the only
 * callbacks that run are the types' `trace`. */
TALLY_API void tally_snapshot_finish(tally_mutator* self);

/* Names. Without them, objects go by their types' names, and fields and roots by numbers. */

/* Starts empty, and is good during the callback that it is given to. */
typedef struct tally_name tally_name;

#define TALLY_NAME_BYTES 256

/* Appends UTF-8, up to TALLY_NAME_BYTES in all. Gives whether all of it fitted. */
TALLY_API bool tally_name_add(tally_name* name, const char* text, size_t length);
/* For a field with no name: the number that it is shown by, in place of its place among the words after the header. */
TALLY_API void tally_name_set_index(tally_name* name, uint32_t index);

/* A plain object's name is its class, which viewers group by. The others are grouped by kind, and their name is a
 * label: a string's text, or what a function is called. */
typedef enum tally_object_kind {
  TALLY_OBJECT_PLAIN,
  TALLY_OBJECT_STRING,
  TALLY_OBJECT_SYMBOL,
  TALLY_OBJECT_NUMBER,
  TALLY_OBJECT_CLOSURE,
  TALLY_OBJECT_CODE
} tally_object_kind;

/* Any callback may be null, or leave the name empty. They run with all mutators stopped, several times in one snapshot,
 * and must answer alike each time. They may read any object, call only `tally_name_*`, `tally_type_of` and
 * `tally_size_of`, and must not unwind. Each distinct name of a class, field or root is held in memory until the file
 * is written; labels are not. */
typedef struct tally_snapshot_names {
  tally_object_kind (*object)(const void* object, tally_name* name, void* data) TALLY_IMPL_ZERO;
  /* The field at this byte offset refers to `target`. */
  void (*field)(const void* object, size_t offset, const void* target, tally_name* name, void* data) TALLY_IMPL_ZERO;
  /* A root refers to `target`. `slot` is the address of its variable, or the handle. Paths start at named roots where
   * they can. */
  void (*root)(const void* slot, const void* target, tally_name* name, void* data) TALLY_IMPL_ZERO;
  void* data TALLY_IMPL_ZERO;
} tally_snapshot_names;

TALLY_API tally_status tally_impl_snapshot_names_set(tally_heap* heap, const tally_snapshot_names* names, size_t size);

/* They are copied, and null removes them. From any thread, at any time but inside a callback. Never collects. */
TALLY_INLINE tally_status tally_snapshot_names_set(tally_heap* heap, const tally_snapshot_names* names) {
  return tally_impl_snapshot_names_set(heap, names, sizeof *names);
}

#endif
