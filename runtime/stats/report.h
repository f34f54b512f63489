#pragma once

#include <tally/collect.h>
#include <tally/guest.h>
#include <tally/stats.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "mem/space_kinds.h"

namespace tally {
namespace graph {
struct Reading;
}

struct GaugeReading {
  const char* name;
  const char* unit;
  std::int64_t value;
};

// Means over a window that ends with the report.
struct Rates {
  std::uint64_t window_ns, allocated_bytes_per_second, allocated_objects_per_second, promoted_bytes_per_second;
};

// All that any format shows.
struct Report {
  tally_stats stats{};
  tally_limit_info limit{.bytes = 0, .source = TALLY_LIMIT_FLAG, .source_bytes = 0, .path = ""};
  Rates rates{};
  tally_gc_stats gc{};
  std::array<tally_timing, TALLY_CAUSE_COUNT> causes{};
  std::array<tally_timing, TALLY_PHASE_COUNT> phases{};
  std::vector<tally_type_stats> types;      // Most kept bytes first.
  std::vector<tally_label_stats> labels;    // Most allocated bytes first.
  std::vector<tally_thread_stats> threads;  // Likewise.
  std::vector<GaugeReading> gauges;
  tally_process_stats process{};
  std::shared_ptr<const graph::Reading> graph;  // Under --mem-stats-graph.
};

// Each ends with a newline. JSON is one line.
[[nodiscard]] std::string render_text(const Report& report);
[[nodiscard]] std::string render_json(const Report& report);
// `vm` may be null: see tally_prometheus.
[[nodiscard]] std::string render_prometheus(const Report& report, const char* vm);

[[nodiscard]] inline std::string render(const Report& report, tally_report_format format) {
  return format == TALLY_REPORT_JSON ? render_json(report) : render_text(report);
}

}  // namespace tally
