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
} tally_stats;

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

typedef enum tally_report_format { TALLY_REPORT_TEXT, TALLY_REPORT_JSON } tally_report_format;

/* The `--mem-stats` report as it stands now. Free it with `free`. Null when out of memory. */
TALLY_API char* tally_report(const tally_heap* heap, tally_report_format format);

#endif
