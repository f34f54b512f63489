// The figures that machine-readable outputs hold, and the names they have there.
#pragma once

#include <tally/collect.h>
#include <tally/stats.h>

#include <array>
#include <cstdint>

namespace tally {

template <class Record>
struct Metric {
  const char* name;
  std::uint64_t Record::*field;
};

inline constexpr auto kUsageMetrics = std::to_array<Metric<tally_space_stats>>({
    {"allocated_bytes", &tally_space_stats::allocated_bytes},
    {"allocated_objects", &tally_space_stats::allocated_objects},
    {"freed_bytes", &tally_space_stats::freed_bytes},
    {"freed_objects", &tally_space_stats::freed_objects},
    {"moved_bytes", &tally_space_stats::moved_bytes},
    {"moved_objects", &tally_space_stats::moved_objects},
    {"footprint_bytes", &tally_space_stats::footprint_bytes},
    {"footprint_objects", &tally_space_stats::footprint_objects},
    {"peak_bytes", &tally_space_stats::peak_bytes},
    {"committed_bytes", &tally_space_stats::committed_bytes},
});

// Only the collected spaces have these.
inline constexpr auto kLiveMetrics = std::to_array<Metric<tally_space_stats>>({
    {"live_bytes", &tally_space_stats::live_bytes},
    {"live_objects", &tally_space_stats::live_objects},
});

inline constexpr auto kGcMetrics = std::to_array<Metric<tally_gc_stats>>({
    {"collections", &tally_gc_stats::collections},
    {"young_collections", &tally_gc_stats::young_collections},
    {"full_collections", &tally_gc_stats::full_collections},
    {"copying_collections", &tally_gc_stats::copying_collections},
    {"pause_total_ns", &tally_gc_stats::pause_total_ns},
    {"pause_p50_ns", &tally_gc_stats::pause_p50_ns},
    {"pause_p90_ns", &tally_gc_stats::pause_p90_ns},
    {"pause_p99_ns", &tally_gc_stats::pause_p99_ns},
    {"pause_max_ns", &tally_gc_stats::pause_max_ns},
    {"promoted_bytes", &tally_gc_stats::promoted_bytes},
});

inline constexpr auto kTimingMetrics = std::to_array<Metric<tally_timing>>({
    {"count", &tally_timing::count},
    {"total_ns", &tally_timing::total_ns},
    {"max_ns", &tally_timing::max_ns},
});

inline constexpr auto kTypeMetrics = std::to_array<Metric<tally_type_stats>>({
    {"live_bytes", &tally_type_stats::live_bytes},
    {"live_objects", &tally_type_stats::live_objects},
    {"kept_bytes", &tally_type_stats::kept_bytes},
    {"kept_objects", &tally_type_stats::kept_objects},
});

inline constexpr auto kEventMetrics = std::to_array<Metric<tally_gc_event>>({
    {"number", &tally_gc_event::number},
    {"start_ns", &tally_gc_event::start_ns},
    {"duration_ns", &tally_gc_event::duration_ns},
    {"footprint_before_bytes", &tally_gc_event::footprint_before_bytes},
    {"footprint_after_bytes", &tally_gc_event::footprint_after_bytes},
    {"freed_bytes", &tally_gc_event::freed_bytes},
    {"freed_objects", &tally_gc_event::freed_objects},
    {"moved_bytes", &tally_gc_event::moved_bytes},
    {"moved_objects", &tally_gc_event::moved_objects},
    {"promoted_bytes", &tally_gc_event::promoted_bytes},
    {"committed_bytes", &tally_gc_event::committed_bytes},
});

}  // namespace tally
