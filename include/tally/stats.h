/* The books. Any thread may read them at any time, attached or not. Nothing here collects or stops a mutator. */
#ifndef TALLY_STATS_H
#define TALLY_STATS_H

#include <tally/base.h>
#include <tally/collect.h>
#include <tally/object.h>

typedef enum tally_space {
  TALLY_SPACE_OBJECT,
  TALLY_SPACE_HUMONGOUS,
  TALLY_SPACE_NON_MOVABLE,
  TALLY_SPACE_MANUAL, /* The last of the heap spaces. */
  TALLY_SPACE_INTERNAL,
  TALLY_SPACE_COMPILER,
  TALLY_SPACE_FRAMES,
  TALLY_SPACE_CODE,
  TALLY_SPACE_EXTERNAL,
  TALLY_SPACE_METADATA,
  TALLY_SPACE_COUNT
} tally_space;

/* The name used in reports, or null when out of range. */
TALLY_API const char* tally_space_name(tally_space space);

/* Bytes are the sizes asked for, headers included, rounded up to 8 in the collected spaces.
 * Always: freed <= allocated, footprint <= peak, and footprint <= committed <= the limit. */
typedef struct tally_space_stats {
  uint64_t allocated_bytes, allocated_objects; /* Never fall. A move adds nothing. */
  uint64_t freed_bytes, freed_objects;         /* Never fall. In a collected space they rise only in a collection. */
  uint64_t moved_bytes, moved_objects;         /* Never fall. */
  uint64_t footprint_bytes, footprint_objects; /* Allocated less freed, so garbage counts until it is collected. */
  uint64_t peak_bytes;                         /* The highest footprint. */
  uint64_t committed_bytes;                    /* Taken from the OS and charged to the limit, slack included. */
  uint64_t live_bytes, live_objects;           /* Collected spaces: what the last full collection kept. */
  uint64_t impl_reserved[4];                   /* Room to grow inside `tally_stats`. */
} tally_space_stats;

/* One snapshot of all the counters: its fields agree with one another. */
typedef struct tally_stats {
  uint64_t uptime_ns, limit_bytes;
  tally_space_stats heap, non_heap, total; /* Sums, but for `peak_bytes`: the highest that the sum has been. */
  tally_space_stats spaces[TALLY_SPACE_COUNT];
  uint64_t collections, pause_total_ns, promoted_bytes; /* Of the collections that have ended. */
} tally_stats;

typedef struct tally_space_change {
  uint64_t allocated_bytes, allocated_objects, freed_bytes, freed_objects, moved_bytes, moved_objects;
  int64_t footprint_bytes, footprint_objects, committed_bytes;
  uint64_t allocated_bytes_per_second, allocated_objects_per_second;
  uint64_t impl_reserved[4];
} tally_space_change;

/* What happened between two snapshots. */
typedef struct tally_stats_change {
  uint64_t elapsed_ns;
  tally_space_change heap, non_heap, total;
  tally_space_change spaces[TALLY_SPACE_COUNT];
  uint64_t collections, pause_total_ns, promoted_bytes, promoted_bytes_per_second;
} tally_stats_change;

typedef struct tally_gc_stats {
  uint64_t collections, young_collections, full_collections;
  uint64_t copying_collections; /* The young ones that copied their survivors. */
  uint64_t pause_total_ns, pause_max_ns;
  uint64_t pause_p50_ns, pause_p90_ns, pause_p99_ns; /* Never under the true figure, and at most 1/32 over. */
  uint64_t promoted_bytes;
} tally_gc_stats;

typedef struct tally_timing {
  uint64_t count, total_ns, max_ns;
} tally_timing;

typedef struct tally_type_stats {
  const char* name;                  /* Good for the heap's life. Null for a type that is not registered. */
  uint64_t live_bytes, live_objects; /* What the last full collection kept. */
  uint64_t kept_bytes, kept_objects; /* That, plus what young collections have kept since. */
} tally_type_stats;

/* What was allocated under one label of the `manual` or `internal` space. */
typedef struct tally_label_stats {
  const char* name; /* Good for the heap's life. */
  tally_space space;
  uint64_t allocated_bytes, allocated_objects; /* A free names no label, so there is no footprint. */
} tally_label_stats;

typedef struct tally_thread_stats {
  uint64_t id;                                 /* The kernel's, as from `gettid`. */
  char name[16];                               /* The kernel's too. Empty in `tally_this_thread_stats_read`. */
  uint64_t allocated_bytes, allocated_objects; /* In the collected spaces, `manual` and `internal`. */
  uint64_t collected_bytes, manual_bytes, internal_bytes; /* The parts of `allocated_bytes`. */
  uint64_t freed_bytes, freed_objects;                    /* By hand, whichever thread allocated them. */
} tally_thread_stats;

typedef struct tally_process_stats {
  uint64_t rss_bytes;         /* Of the whole process. Zero if the kernel does not tell. */
  uint64_t unaccounted_bytes; /* That, less what this heap has committed, or zero. */
} tally_process_stats;

TALLY_API void tally_impl_stats_diff(const tally_stats* before, const tally_stats* after, size_t stats_size,
                                     tally_stats_change* out, size_t size);
TALLY_API size_t tally_impl_label_stats_read(const tally_heap* heap, tally_label_stats* out, size_t room, size_t size);
TALLY_API size_t tally_impl_thread_stats_read(const tally_heap* heap, tally_thread_stats* out, size_t room,
                                              size_t size);
TALLY_API void tally_impl_this_thread_stats_read(const tally_heap* heap, tally_thread_stats* out, size_t size);
TALLY_API void tally_impl_process_stats_read(const tally_heap* heap, tally_process_stats* out, size_t size);
TALLY_API void tally_impl_stats_read(const tally_heap* heap, tally_stats* out, size_t size);
TALLY_API void tally_impl_space_stats_read(const tally_heap* heap, tally_space space, tally_space_stats* out,
                                           size_t size);
TALLY_API void tally_impl_gc_stats_read(const tally_heap* heap, tally_gc_stats* out, size_t size);
TALLY_API void tally_impl_cause_timing_read(const tally_heap* heap, tally_cause cause, tally_timing* out, size_t size);
TALLY_API void tally_impl_phase_timing_read(const tally_heap* heap, tally_phase phase, tally_timing* out, size_t size);
TALLY_API void tally_impl_type_stats_read(const tally_heap* heap, tally_type type, tally_type_stats* out, size_t size);

TALLY_INLINE tally_stats tally_stats_read(const tally_heap* heap) {
  tally_stats stats;
  tally_impl_stats_read(heap, &stats, sizeof stats);
  return stats;
}

/* A space, cause, phase or type that is out of range reads as zeros. */
TALLY_INLINE tally_space_stats tally_space_stats_read(const tally_heap* heap, tally_space space) {
  tally_space_stats stats;
  tally_impl_space_stats_read(heap, space, &stats, sizeof stats);
  return stats;
}

TALLY_INLINE tally_gc_stats tally_gc_stats_read(const tally_heap* heap) {
  tally_gc_stats stats;
  tally_impl_gc_stats_read(heap, &stats, sizeof stats);
  return stats;
}

TALLY_INLINE tally_timing tally_cause_timing_read(const tally_heap* heap, tally_cause cause) {
  tally_timing timing;
  tally_impl_cause_timing_read(heap, cause, &timing, sizeof timing);
  return timing;
}

TALLY_INLINE tally_timing tally_phase_timing_read(const tally_heap* heap, tally_phase phase) {
  tally_timing timing;
  tally_impl_phase_timing_read(heap, phase, &timing, sizeof timing);
  return timing;
}

TALLY_INLINE tally_type_stats tally_type_stats_read(const tally_heap* heap, tally_type type) {
  tally_type_stats stats;
  tally_impl_type_stats_read(heap, type, &stats, sizeof stats);
  return stats;
}

/* Two snapshots of one heap, in either order: the change is from the earlier to the later. */
TALLY_INLINE tally_stats_change tally_stats_diff(const tally_stats* before, const tally_stats* after) {
  tally_stats_change change;
  tally_impl_stats_diff(before, after, sizeof *before, &change, sizeof change);
  return change;
}

/* These two fill at most `room` entries, most allocated bytes first, and give how many there are in all: zero when out
 * of memory. Of the threads that have detached, the 32 that allocated most stay listed. */
TALLY_INLINE size_t tally_label_stats_read(const tally_heap* heap, tally_label_stats* out, size_t room) {
  return tally_impl_label_stats_read(heap, out, room, sizeof *out);
}

TALLY_INLINE size_t tally_thread_stats_read(const tally_heap* heap, tally_thread_stats* out, size_t room) {
  return tally_impl_thread_stats_read(heap, out, room, sizeof *out);
}

/* Subtract two of these to learn what one request allocated, whatever other threads did meanwhile. */
TALLY_INLINE tally_thread_stats tally_this_thread_stats_read(const tally_heap* heap) {
  tally_thread_stats stats;
  tally_impl_this_thread_stats_read(heap, &stats, sizeof stats);
  return stats;
}

/* Asks the kernel, which takes some microseconds. */
TALLY_INLINE tally_process_stats tally_process_stats_read(const tally_heap* heap) {
  tally_process_stats stats;
  tally_impl_process_stats_read(heap, &stats, sizeof stats);
  return stats;
}

typedef enum tally_report_format { TALLY_REPORT_TEXT, TALLY_REPORT_JSON } tally_report_format;

/* The `--mem-stats` report as it stands now. Free it with `free`. Null when out of memory. */
TALLY_API char* tally_report(const tally_heap* heap, tally_report_format format);

#endif
