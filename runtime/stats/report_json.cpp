#include <string>

#include "stats/graph/render.h"
#include "stats/json_writer.h"
#include "stats/metrics.h"
#include "stats/report.h"

namespace tally {
namespace {

void put(JsonText& json, const auto& group, const auto& record) {
  for (const auto& metric : group.metrics) json.key(metric.key).value(record.*metric.field);
}

void put_object(JsonText& json, const char* key, const auto& group, const auto& record) {
  json.key(key).object([&] { put(json, group, record); });
}

void put_spaces(JsonText& json, const tally_stats& stats) {
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    const auto space = static_cast<tally_space>(index);
    json.key(tally_space_name(space)).object([&] {
      put(json, metrics::kSpaces, stats.spaces[space]);
      json.key("heap").value(is_heap_space(space));
      if (is_collected_space(space)) put(json, metrics::kLive, stats.spaces[space]);
    });
  }
}

void put_gc(JsonText& json, const Report& report) {
  put(json, metrics::kGc, report.gc);
  json.key("causes").object([&] {
    for (std::size_t cause = 0; cause < TALLY_CAUSE_COUNT; ++cause) {
      put_object(json, tally_cause_name(static_cast<tally_cause>(cause)), metrics::kCauses, report.causes[cause]);
    }
  });
  json.key("phases").object([&] {
    for (std::size_t phase = 0; phase < TALLY_PHASE_COUNT; ++phase) {
      put_object(json, tally_phase_name(static_cast<tally_phase>(phase)), metrics::kPhases, report.phases[phase]);
    }
  });
}

// `identify` puts what tells a record from others of its name.
void put_entries(JsonText& json, const auto& group, const auto& records, auto identify) {
  for (const auto& record : records) {
    json.object([&] {
      json.key("name").value(record.name);
      identify(record);
      put(json, group, record);
    });
  }
}

void put_lists(JsonText& json, const Report& report) {
  json.key("types").array([&] {
    put_entries(json, metrics::kTypes, report.types, [&](const auto&) { json.key("space").value("collected"); });
    put_entries(json, metrics::kLabels, report.labels,
                [&](const auto& label) { json.key("space").value(tally_space_name(label.space)); });
  });
  json.key("threads").array([&] {
    put_entries(json, metrics::kThreads, report.threads, [&](const auto& thread) { json.key("id").value(thread.id); });
  });
  json.key("gauges").array([&] {
    put_entries(json, metrics::kGauges, report.gauges, [&](const auto& gauge) { json.key("unit").value(gauge.unit); });
  });
}

}  // namespace

std::string render_json(const Report& report) {
  std::string line;
  JsonText json(line);
  json.object([&] {
    json.key("format").value("tally-stats");
    json.key("version").value(1);
    put(json, metrics::kRun, report.stats);
    json.key("limit_source").value(tally_limit_source_name(report.limit.source));
    json.key("limit_source_path").value(report.limit.path);
    json.key("spaces").object([&] { put_spaces(json, report.stats); });
    for (const auto& [name, area] : metrics::kAreaNames) put_object(json, name, metrics::kAreas, report.stats.*area);
    put_object(json, "rates", metrics::kRates, report.rates);
    json.key("gc").object([&] { put_gc(json, report); });
    put_lists(json, report);
    put_object(json, "process", metrics::kProcess, report.process);
    if (report.graph) json.key("graph").object([&] { put_reading(json, *report.graph); });
  });
  line += '\n';
  return line;
}

}  // namespace tally
