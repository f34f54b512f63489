/* Watching a heap from outside: the VM's own gauges, thresholds, and metrics for Prometheus.
 * Any thread may call these, attached or not. None of them collects. */
#ifndef TALLY_MONITOR_H
#define TALLY_MONITOR_H

#include <tally/base.h>
#include <tally/stats.h>

/* A number that the VM keeps and every report shows. It starts at zero, and lasts as long as the heap. */
typedef struct tally_gauge tally_gauge;

/* A name has 1 to 1024 bytes, and gives the same gauge each time. `unit`, such as "bytes", may be null. Null on
 * failure. Not from a callback that runs in a collection. */
TALLY_API tally_gauge* tally_gauge_register(tally_heap* heap, const char* name, const char* unit);

/* Each is one atomic operation. A null gauge ignores changes and reads as zero. */
TALLY_API void tally_gauge_set(tally_gauge* gauge, int64_t value);
TALLY_API void tally_gauge_add(tally_gauge* gauge, int64_t amount);
TALLY_API int64_t tally_gauge_get(const tally_gauge* gauge);

typedef enum tally_scope { TALLY_SCOPE_TOTAL, TALLY_SCOPE_HEAP, TALLY_SCOPE_NON_HEAP, TALLY_SCOPE_SPACE } tally_scope;
typedef enum tally_level { TALLY_LEVEL_FOOTPRINT, TALLY_LEVEL_COMMITTED, TALLY_LEVEL_LIVE } tally_level;

typedef struct tally_crossing {
  bool rising;              /* A threshold's calls alternate, and the first is rising. */
  uint64_t bytes;           /* The level that was seen. */
  const tally_stats* stats; /* The snapshot that it was seen in. Good during the call. */
} tally_crossing;

/* Runs on Tally's timer thread, or inside `tally_thresholds_check`; for one heap, one call at a time. It may read
 * statistics, change gauges and remove thresholds. It must not attach, destroy the heap, or wait for a thread of the
 * VM: set a flag that the VM polls. */
typedef void (*tally_threshold_fn)(const tally_crossing* crossing, void* data);

typedef struct tally_threshold_info {
  tally_scope scope TALLY_IMPL_ZERO;
  tally_space space TALLY_IMPL_ZERO; /* For TALLY_SCOPE_SPACE. */
  tally_level level TALLY_IMPL_ZERO;
  uint64_t bytes TALLY_IMPL_ZERO;       /* The rising call comes when the level has reached this. */
  uint64_t clear_bytes TALLY_IMPL_ZERO; /* The falling call comes when it is under this. Zero: 7/8 of `bytes`. */
  tally_threshold_fn callback TALLY_IMPL_ZERO;
  void* data TALLY_IMPL_ZERO;
} tally_threshold_info;

typedef struct tally_threshold tally_threshold;

TALLY_API tally_threshold* tally_impl_threshold_add(tally_heap* heap, const tally_threshold_info* info, size_t size);

/* Thresholds are checked every 10 ms, so mutators pay nothing for them. Null on failure. Not from a callback that runs
 * in a collection. */
TALLY_INLINE tally_threshold* tally_threshold_add(tally_heap* heap, const tally_threshold_info* info) {
  return tally_impl_threshold_add(heap, info, sizeof *info);
}

/* Waits for a call that is under way on another thread; there is none afterwards. Accepts null. */
TALLY_API void tally_threshold_remove(tally_heap* heap, tally_threshold* threshold);

/* Checks them now, on this thread. */
TALLY_API void tally_thresholds_check(tally_heap* heap);

#define TALLY_PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The metrics as Prometheus text. Unless `vm` is null, every sample has it as its label "vm". Free the text with
 * `free`. Null when out of memory. */
TALLY_API char* tally_prometheus(const tally_heap* heap, const char* vm);

typedef enum tally_metric_kind {
  TALLY_METRIC_COUNTER, /* Never falls. */
  TALLY_METRIC_GAUGE
} tally_metric_kind;

typedef struct tally_metric {
  const char* name;       /* Its path in the JSON report, such as "spaces.*.peak_bytes" or "types[].live_bytes". */
  const char* prometheus; /* Its name there, where times are in seconds. Null if it is left out. */
  const char* unit;       /* In the JSON report. */
  tally_metric_kind kind;
  const char* meaning;
} tally_metric;

/* Describes every figure of the reports, from index 0. Null past the last, or when out of memory. */
TALLY_API const tally_metric* tally_metric_at(size_t index);

#endif
