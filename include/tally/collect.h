/* Asking for collections, deciding when they happen, and hearing about them.
 * "Footprint" here is that of the collected spaces: bytes allocated less bytes freed. A trigger's includes `external`.
 */
#ifndef TALLY_COLLECT_H
#define TALLY_COLLECT_H

#include <tally/base.h>

typedef enum tally_collect_kind {
  TALLY_COLLECT_NONE = 0,
  TALLY_COLLECT_YOUNG,  /* Objects born since the last collection. Becomes full if the barrier has not kept track. */
  TALLY_COLLECT_FULL,   /* All objects. Slides them together, or empties sparse regions, when that pays. */
  TALLY_COLLECT_COMPACT /* Full, then packs the survivors tightly and gives all free memory back to the OS. */
} tally_collect_kind;

/* Collects, and returns when that is done. */
TALLY_API void tally_collect(tally_mutator* self, tally_collect_kind kind);

typedef struct tally_trigger_info {
  uint64_t footprint_bytes;       /* Now. May lag by 128 KiB for each buffer that another thread has open. */
  uint64_t footprint_after_bytes; /* At the end of the last collection. */
  uint64_t live_bytes;            /* At the end of the last full collection. */
  uint64_t request_bytes;         /* The allocation that is waiting; not in the footprint yet. */
  uint64_t limit_bytes;
} tally_trigger_info;

/* Runs on an allocating thread, perhaps on several at once, whenever one needs another region or a humongous object,
 * and after external bytes were declared. It may read statistics and call nothing else. */
typedef tally_collect_kind (*tally_trigger_fn)(const tally_trigger_info* info, void* data);

/* Replaces the trigger that `--gc-trigger` chose; null restores it. Whatever the trigger says, a heap collects before
 * it fails an allocation. Other mutators may be running the old one until their next safepoint. Never collects. */
TALLY_API void tally_trigger_set(tally_heap* heap, tally_trigger_fn trigger, void* data);

typedef enum tally_cause {
  TALLY_CAUSE_TRIGGER,     /* The trigger fired. */
  TALLY_CAUSE_EXPLICIT,    /* `tally_collect`. */
  TALLY_CAUSE_LIMIT,       /* An allocation found no room. */
  TALLY_CAUSE_LAST_RESORT, /* It still found none after a full collection. */
  TALLY_CAUSE_STRESS,      /* `--gc-stress`. */
  TALLY_CAUSE_IDLE,        /* Every mutator had left, and the heap had gone quiet: see guest.h. */
  TALLY_CAUSE_COUNT
} tally_cause;

typedef enum tally_phase {
  TALLY_PHASE_STOP,     /* Waiting for the other mutators, and closing their buffers. */
  TALLY_PHASE_ROOTS,    /* Roots and the remembered set. */
  TALLY_PHASE_TRACE,    /* Marking or copying what they reach. */
  TALLY_PHASE_SWEEP,    /* Sorting regions by their free space, and booking what died. */
  TALLY_PHASE_EVACUATE, /* Sliding objects together or emptying sparse regions. Only when it happens. */
  TALLY_PHASE_RELEASE,  /* Giving memory back to the OS. Only in full collections. */
  TALLY_PHASE_VERIFY,   /* Before and after, under `--gc-verify`. */
  TALLY_PHASE_COUNT
} tally_phase;

/* The names used in reports, or null when out of range. Neither collects. */
TALLY_API const char* tally_cause_name(tally_cause cause);
TALLY_API const char* tally_phase_name(tally_phase phase);

typedef enum tally_event_kind {
  TALLY_EVENT_COLLECTION_START,
  TALLY_EVENT_PHASE_START,
  TALLY_EVENT_PHASE_END,
  TALLY_EVENT_COLLECTION_END
} tally_event_kind;

/* A collection so far. The figures are exact, and final at TALLY_EVENT_COLLECTION_END. */
typedef struct tally_gc_event {
  tally_event_kind event;
  tally_phase phase; /* For the two phase events. */
  tally_collect_kind kind;
  tally_cause cause;
  bool copying;         /* A young collection that copies its survivors, rather than leaving them in place. */
  uint32_t threads;     /* That took part in tracing. */
  uint64_t number;      /* From 1. */
  uint64_t start_ns;    /* When the collection or phase began, since the heap was created. */
  uint64_t duration_ns; /* Of the collection or phase, in an end event. */
  uint64_t footprint_before_bytes, footprint_after_bytes;
  uint64_t freed_bytes, freed_objects;
  uint64_t moved_bytes, moved_objects;
  uint64_t promoted_bytes;  /* Born since the last collection, and kept by this one. */
  uint64_t committed_bytes; /* Of all spaces. */
} tally_gc_event;

/* Runs on the collecting thread while all mutators are stopped; the stop phase is reported once it is over. It may
 * read statistics, and must not touch objects or call anything else. */
typedef void (*tally_listener_fn)(const tally_gc_event* event, void* data);

/* From any thread, at any time but inside a callback. A listener hears whole collections. Neither collects. */
TALLY_API tally_status tally_listener_add(tally_heap* heap, tally_listener_fn listener, void* data);
TALLY_API void tally_listener_remove(tally_heap* heap, tally_listener_fn listener, void* data);

#endif
