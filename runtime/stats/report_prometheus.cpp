// Prometheus's text exposition format, version 0.0.4.
#include <fmt/format.h>

#include <iterator>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/escape.h"
#include "stats/metrics.h"
#include "stats/report.h"

namespace tally {
namespace {

std::string label(std::string_view key, std::string_view value) {
  std::string buffer(value.size() * kMostEscapedBytes + 1, '\0');
  std::string text = fmt::format("{}=\"", key);
  for (const char letter : escape_into(buffer, value)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

std::string joined(const std::string& left, const std::string& right) {
  return left.empty() || right.empty() ? left + right : left + ',' + right;
}

// Records by their labels. A series may appear only once, so those with the same labels are added up.
template <class Record>
using Series = std::map<std::string, std::vector<const Record*>>;

class Exposition {
 public:
  explicit Exposition(const char* vm) : vm_label_(vm == nullptr ? "" : label("vm", vm)) {}

  template <class Record, class Value>
  void add(const metrics::Group<Record, Value>& group, const Series<Record>& series) {
    if (series.empty()) return;
    for (const auto& metric : group.metrics) {
      const std::string name = prometheus_name(group, metric);
      fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, metric.meaning,
                     metric.kind == metrics::kCounter ? "counter" : "gauge");
      for (const auto& [labels, records] : series) {
        std::uint64_t sum = 0;  // Unsigned, so that even a sum of gauges cannot overflow.
        for (const Record* record : records) sum += static_cast<std::uint64_t>(record->*metric.field);
        add_sample(name, labels,
                   metric.unit == metrics::kNanoseconds ? seconds(sum) : fmt::to_string(static_cast<Value>(sum)));
      }
    }
  }

  template <class Record>
  void add(const metrics::Group<Record>& group, const Record& only) {
    add(group, Series<Record>{{"", {&only}}});
  }

  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
  static std::string seconds(std::uint64_t nanoseconds) {
    return fmt::format("{}.{:09}", nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000);
  }

  void add_sample(const std::string& name, const std::string& own_labels, const std::string& value) {
    const std::string labels = joined(vm_label_, own_labels);
    text_ += labels.empty() ? fmt::format("{} {}\n", name, value) : fmt::format("{}{{{}}} {}\n", name, labels, value);
  }

  const std::string vm_label_;
  std::string text_;
};

void add_spaces(Exposition& out, const tally_stats& stats) {
  Series<tally_space_stats> spaces;
  Series<tally_space_stats> collected;
  Series<tally_space_stats> areas;
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    const auto space = static_cast<tally_space>(index);
    const std::string labels = label("space", tally_space_name(space));
    spaces[labels] = {&stats.spaces[space]};
    if (is_collected_space(space)) collected[labels] = spaces[labels];
  }
  for (const auto& [name, area] : metrics::kAreaNames) areas[label("area", name)] = {&(stats.*area)};
  out.add(metrics::kSpaces, spaces);
  out.add(metrics::kLive, collected);
  out.add(metrics::kAreas, areas);
}

template <class Key>
Series<tally_timing> timing_series(const char* key, std::span<const tally_timing> timings,
                                   const char* (*name_of)(Key)) {
  Series<tally_timing> series;
  for (std::size_t index = 0; index < timings.size(); ++index) {
    series[label(key, name_of(static_cast<Key>(index)))] = {&timings[index]};
  }
  return series;
}

void add_types(Exposition& out, const Report& report) {
  Series<tally_type_stats> types;
  Series<tally_label_stats> labelled;
  for (const tally_type_stats& type : report.types) types[label("type", type.name)].push_back(&type);
  for (const tally_label_stats& type : report.labels) {
    const std::string labels = joined(label("space", tally_space_name(type.space)), label("type", type.name));
    labelled[labels].push_back(&type);
  }
  out.add(metrics::kTypes, types);
  out.add(metrics::kLabels, labelled);
}

}  // namespace

std::string render_prometheus(const Report& report, const char* vm) {
  Exposition out(vm);
  out.add(metrics::kRun, report.stats);
  add_spaces(out, report.stats);
  out.add(metrics::kGc, report.gc);
  out.add(metrics::kCauses, timing_series("cause", report.causes, tally_cause_name));
  out.add(metrics::kPhases, timing_series("phase", report.phases, tally_phase_name));
  add_types(out, report);
  Series<GaugeReading> gauges;
  for (const GaugeReading& gauge : report.gauges) {
    gauges[joined(label("name", gauge.name), label("unit", gauge.unit))].push_back(&gauge);
  }
  out.add(metrics::kGauges, gauges);
  out.add(metrics::kProcess, report.process);
  return out.take();
}

}  // namespace tally
