// The one list of the figures that reports hold. The JSON, the Prometheus text, `tally_metric_at` and the table in
// docs/metrics.md all come from it.
#pragma once

#include <tally/monitor.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "stats/report.h"

namespace tally::metrics {

inline constexpr std::string_view kBytes = "bytes";
inline constexpr std::string_view kObjects = "objects";
inline constexpr std::string_view kEvents = "events";
inline constexpr std::string_view kNanoseconds = "nanoseconds";
inline constexpr tally_metric_kind kCounter = TALLY_METRIC_COUNTER;
inline constexpr tally_metric_kind kGauge = TALLY_METRIC_GAUGE;

template <class Record, class Value = std::uint64_t>
struct Metric {
  const char* key;
  Value Record::* field;
  std::string_view unit;
  tally_metric_kind kind;
  const char* meaning;
  const char* prometheus_stem = nullptr;  // Where the key does not suit Prometheus's rules for names.
};

// Metrics in one place of the JSON report, and under one prefix in Prometheus.
template <class Record, class Value = std::uint64_t>
struct Group {
  const char* path;
  const char* prometheus_prefix;  // Null to leave them out there.
  std::span<const Metric<Record, Value>> metrics;
};

// Empty if it is left out.
template <class Record, class Value>
std::string prometheus_name(const Group<Record, Value>& group, const Metric<Record, Value>& metric) {
  if (group.prometheus_prefix == nullptr) return "";
  std::string name = group.prometheus_prefix;
  name += metric.prometheus_stem != nullptr ? metric.prometheus_stem : metric.key;
  if (name.ends_with("_ns")) name.replace(name.rfind('_'), std::string::npos, "_seconds");
  return metric.kind == kCounter ? name + "_total" : name;
}

inline constexpr auto kRunMetrics = std::to_array<Metric<tally_stats>>({
    {"uptime_ns", &tally_stats::uptime_ns, kNanoseconds, kGauge, "Time since the heap was created."},
    {"limit_bytes", &tally_stats::limit_bytes, kBytes, kGauge, "The budget for all spaces together."},
});

inline constexpr auto kUsageMetrics = std::to_array<Metric<tally_space_stats>>({
    {"allocated_bytes", &tally_space_stats::allocated_bytes, kBytes, kCounter, "Bytes handed out so far."},
    {"allocated_objects", &tally_space_stats::allocated_objects, kObjects, kCounter, "Objects handed out so far."},
    {"freed_bytes", &tally_space_stats::freed_bytes, kBytes, kCounter, "Bytes reclaimed so far."},
    {"freed_objects", &tally_space_stats::freed_objects, kObjects, kCounter, "Objects reclaimed so far."},
    {"moved_bytes", &tally_space_stats::moved_bytes, kBytes, kCounter, "Bytes moved so far, once for each move."},
    {"moved_objects", &tally_space_stats::moved_objects, kObjects, kCounter, "Moves so far."},
    {"footprint_bytes", &tally_space_stats::footprint_bytes, kBytes, kGauge, "Bytes in use: allocated less freed."},
    {"footprint_objects", &tally_space_stats::footprint_objects, kObjects, kGauge,
     "Objects in use: allocated less freed."},
    {"peak_bytes", &tally_space_stats::peak_bytes, kBytes, kGauge, "The highest footprint so far."},
    {"committed_bytes", &tally_space_stats::committed_bytes, kBytes, kGauge,
     "Bytes charged to the limit, slack included."},
});

// Only the collected spaces have these.
inline constexpr auto kLiveMetrics = std::to_array<Metric<tally_space_stats>>({
    {"live_bytes", &tally_space_stats::live_bytes, kBytes, kGauge, "Bytes that the last full collection kept."},
    {"live_objects", &tally_space_stats::live_objects, kObjects, kGauge, "Objects that the last full collection kept."},
});

inline constexpr auto kRateMetrics = std::to_array<Metric<Rates>>({
    {"window_ns", &Rates::window_ns, kNanoseconds, kGauge, "The time that the rates are means over."},
    {"allocated_bytes_per_second", &Rates::allocated_bytes_per_second, "bytes/s", kGauge,
     "Allocation in the heap spaces."},
    {"allocated_objects_per_second", &Rates::allocated_objects_per_second, "objects/s", kGauge,
     "Allocation in the heap spaces."},
    {"promoted_bytes_per_second", &Rates::promoted_bytes_per_second, "bytes/s", kGauge, "Promotion of young objects."},
});

inline constexpr auto kGcMetrics = std::to_array<Metric<tally_gc_stats>>({
    {"collections", &tally_gc_stats::collections, kEvents, kCounter, "Collections of every kind."},
    {"young_collections", &tally_gc_stats::young_collections, kEvents, kCounter, "Young collections."},
    {"full_collections", &tally_gc_stats::full_collections, kEvents, kCounter,
     "Full collections, compacting ones included."},
    {"copying_collections", &tally_gc_stats::copying_collections, kEvents, kCounter,
     "Young collections that copied their survivors."},
    {"pause_total_ns", &tally_gc_stats::pause_total_ns, kNanoseconds, kCounter, "Time in all pauses.", "pause_ns"},
    {"pause_p50_ns", &tally_gc_stats::pause_p50_ns, kNanoseconds, kGauge, "The median of all pauses."},
    {"pause_p90_ns", &tally_gc_stats::pause_p90_ns, kNanoseconds, kGauge, "The 90th percentile of all pauses."},
    {"pause_p99_ns", &tally_gc_stats::pause_p99_ns, kNanoseconds, kGauge, "The 99th percentile of all pauses."},
    {"pause_max_ns", &tally_gc_stats::pause_max_ns, kNanoseconds, kGauge, "The longest pause."},
    {"promoted_bytes", &tally_gc_stats::promoted_bytes, kBytes, kCounter,
     "Bytes that survived their first collection."},
});

inline constexpr auto kTimingMetrics = std::to_array<Metric<tally_timing>>({
    {"count", &tally_timing::count, kEvents, kCounter, "How often it has occurred.", "runs"},
    {"total_ns", &tally_timing::total_ns, kNanoseconds, kCounter, "The time that it has taken in all.", "time_ns"},
    {"max_ns", &tally_timing::max_ns, kNanoseconds, kGauge, "The longest that it has taken."},
});

inline constexpr auto kTypeMetrics = std::to_array<Metric<tally_type_stats>>({
    {"live_bytes", &tally_type_stats::live_bytes, kBytes, kGauge,
     "Bytes of a collected type that the last full collection kept."},
    {"live_objects", &tally_type_stats::live_objects, kObjects, kGauge,
     "Objects of a collected type that the last full collection kept."},
    {"kept_bytes", &tally_type_stats::kept_bytes, kBytes, kGauge, "Its live bytes, plus those promoted since."},
    {"kept_objects", &tally_type_stats::kept_objects, kObjects, kGauge, "Its live objects, plus those promoted since."},
});

inline constexpr auto kLabelMetrics = std::to_array<Metric<tally_label_stats>>({
    {"allocated_bytes", &tally_label_stats::allocated_bytes, kBytes, kCounter, "Bytes handed out under a label."},
    {"allocated_objects", &tally_label_stats::allocated_objects, kObjects, kCounter,
     "Blocks handed out under a label."},
});

inline constexpr auto kThreadMetrics = std::to_array<Metric<tally_thread_stats>>({
    {"allocated_bytes", &tally_thread_stats::allocated_bytes, kBytes, kCounter,
     "Bytes that a thread has allocated: the sum of the next three."},
    {"collected_bytes", &tally_thread_stats::collected_bytes, kBytes, kCounter, "Those in the collected spaces."},
    {"manual_bytes", &tally_thread_stats::manual_bytes, kBytes, kCounter, "Those in the manual space."},
    {"internal_bytes", &tally_thread_stats::internal_bytes, kBytes, kCounter, "Those in the internal space."},
    {"allocated_objects", &tally_thread_stats::allocated_objects, kObjects, kCounter,
     "Objects that it has allocated in those spaces."},
    {"freed_bytes", &tally_thread_stats::freed_bytes, kBytes, kCounter, "Bytes that it has freed by hand."},
    {"freed_objects", &tally_thread_stats::freed_objects, kObjects, kCounter, "Blocks that it has freed by hand."},
});

inline constexpr auto kGaugeMetrics = std::to_array<Metric<GaugeReading, std::int64_t>>({
    {"value", &GaugeReading::value, "its own", kGauge, "A gauge that the VM keeps."},
});

inline constexpr auto kProcessMetrics = std::to_array<Metric<tally_process_stats>>({
    {"rss_bytes", &tally_process_stats::rss_bytes, kBytes, kGauge, "The resident set of the whole process."},
    {"unaccounted_bytes", &tally_process_stats::unaccounted_bytes, kBytes, kGauge,
     "The resident set less what this heap has committed, or zero."},
});

inline constexpr auto kAreaNames = std::to_array<std::pair<const char*, tally_space_stats tally_stats::*>>(
    {{"heap", &tally_stats::heap}, {"non_heap", &tally_stats::non_heap}, {"total", &tally_stats::total}});

inline constexpr Group<tally_stats> kRun{"", "tally_", kRunMetrics};
inline constexpr Group<tally_space_stats> kSpaces{"spaces.*.", "tally_space_", kUsageMetrics};
inline constexpr Group<tally_space_stats> kLive{"spaces.*.", "tally_space_", kLiveMetrics};
inline constexpr Group<tally_space_stats> kAreas{"{heap,non_heap,total}.", "tally_area_", kUsageMetrics};
// Prometheus works out rates by itself.
inline constexpr Group<Rates> kRates{"rates.", nullptr, kRateMetrics};
inline constexpr Group<tally_gc_stats> kGc{"gc.", "tally_gc_", kGcMetrics};
inline constexpr Group<tally_timing> kCauses{"gc.causes.*.", "tally_gc_cause_", kTimingMetrics};
inline constexpr Group<tally_timing> kPhases{"gc.phases.*.", "tally_gc_phase_", kTimingMetrics};
inline constexpr Group<tally_type_stats> kTypes{"types[].", "tally_type_", kTypeMetrics};
inline constexpr Group<tally_label_stats> kLabels{"types[].", "tally_type_", kLabelMetrics};
// Every thread that ever ran would be a new series in Prometheus.
inline constexpr Group<tally_thread_stats> kThreads{"threads[].", nullptr, kThreadMetrics};
inline constexpr Group<GaugeReading, std::int64_t> kGauges{"gauges[].", "tally_vm_", kGaugeMetrics};
inline constexpr Group<tally_process_stats> kProcess{"process.", "tally_process_", kProcessMetrics};

// Every metric of every group. Throws bad_alloc.
[[nodiscard]] std::span<const tally_metric> described();

}  // namespace tally::metrics
