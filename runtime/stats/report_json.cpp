#include <nlohmann/json.hpp>

#include "stats/metrics.h"
#include "stats/report.h"

namespace tally {
namespace {

using Json = nlohmann::ordered_json;

Json with_metrics(Json object, const auto& record, const auto& metrics) {
  for (const auto& metric : metrics) object[metric.name] = record.*metric.field;
  return object;
}

Json usage_json(const tally_space_stats& usage) { return with_metrics(Json::object(), usage, kUsageMetrics); }

Json spaces_json(const tally_stats& stats) {
  Json spaces;
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    const auto space = static_cast<tally_space>(index);
    Json usage = usage_json(stats.spaces[space]);
    usage["heap"] = is_heap_space(space);
    if (is_collected_space(space)) usage = with_metrics(usage, stats.spaces[space], kLiveMetrics);
    spaces[tally_space_name(space)] = usage;
  }
  return spaces;
}

template <class Key, std::size_t Count>
Json timings_json(const std::array<tally_timing, Count>& timings, const char* (*name_of)(Key)) {
  Json all;
  for (std::size_t index = 0; index < Count; ++index) {
    all[name_of(static_cast<Key>(index))] = with_metrics(Json::object(), timings[index], kTimingMetrics);
  }
  return all;
}

Json gc_json(const Report& report) {
  Json gc = with_metrics(Json::object(), report.gc, kGcMetrics);
  gc["causes"] = timings_json(report.causes, tally_cause_name);
  gc["phases"] = timings_json(report.phases, tally_phase_name);
  return gc;
}

Json types_json(const Report& report) {
  Json types = Json::array();
  for (const tally_type_stats& type : largest_types_first(report)) {
    types.push_back(with_metrics({{"name", type.name}}, type, kTypeMetrics));
  }
  return types;
}

}  // namespace

std::string render_json(const Report& report) {
  const Json json = {
      {"format", "tally-stats"},
      {"version", 1},
      {"uptime_ns", report.stats.uptime_ns},
      {"limit_bytes", report.stats.limit_bytes},
      {"spaces", spaces_json(report.stats)},
      {"heap", usage_json(report.stats.heap)},
      {"non_heap", usage_json(report.stats.non_heap)},
      {"total", usage_json(report.stats.total)},
      {"gc", gc_json(report)},
      {"types", types_json(report)},
      {"process", {{"rss_bytes", report.rss_bytes}, {"unaccounted_bytes", unaccounted_bytes(report)}}},
  };
  // ASCII only, so that no type name can reach a terminal as a control code.
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tally
