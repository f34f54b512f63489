#include "api/service.h"

#include <algorithm>
#include <functional>
#include <set>

#include "api/no_room.h"
#include "base/error.h"
#include "stats/change.h"
#include "stats/graph/render.h"

namespace tally {
namespace {

constexpr std::uint64_t kThresholdPeriodNs = 10'000'000;
constexpr std::uint64_t kDefaultMetricsPeriodNs = 1'000'000'000;

// Leaves out the types that have served only as labels.
std::vector<tally_type_stats> collected_types(const TypeTable& table, const std::vector<tally_label_stats>& labels) {
  std::set<const char*> label_names;  // By address: a label's name is its type's own.
  for (const tally_label_stats& label : labels) label_names.insert(label.name);
  std::vector<tally_type_stats> types;
  for (tally_type type = 1; table.has(type); ++type) {
    const tally_type_stats stats = table.stats(type);
    if (stats.kept_objects != 0 || !label_names.contains(stats.name)) types.push_back(stats);
  }
  std::ranges::stable_sort(types, std::greater(), &tally_type_stats::kept_bytes);
  return types;
}

}  // namespace

tally_status Service::start(const ReportConfig& config) {
  tally_status status = reporter_.open(config);
  if (status == TALLY_OK && reporter_.wants_metrics()) status = reporter_.write_first_metrics(figures());
  if (status == TALLY_OK) status = graphs_.start(config.graph);
  if (status != TALLY_OK) return status;

  repeats_report_ = config.interval_ns != 0;
  if (!repeats_report_ && !reporter_.wants_metrics()) return TALLY_OK;
  const bool started = report_task_.try_start(heap_.os, repeats_report_ ? config.interval_ns : kDefaultMetricsPeriodNs);
  return started ? TALLY_OK : fail_for_want_of_a_timer();
}

void Service::stop() noexcept {
  report_task_.retire();
  threshold_task_.retire();
  graphs_.stop();
}

void Service::finish() noexcept {
  stop();
  if (getpid() != creator_ || has_finished_.exchange(true)) return;
  graphs_.finish();
  reporter_.write_report([&] { return report(); });
  reporter_.write_metrics([&] { return figures(); });
}

void Service::after_fork_in_child() noexcept {
  reporter_.close();
  graphs_.after_fork_in_child();
  const MutatorState* self = heap_.world.mutator_of_this_thread();
  threads_.after_fork_in_child(self != nullptr ? &self->counters : nullptr);
}

bool Service::write_periodic_reports() noexcept {
  if (repeats_report_) {
    reporter_.write_report([&] {
      Report now = report(last_reported_);
      last_reported_ = now.stats;
      return now;
    });
  }
  reporter_.write_metrics([&] { return figures(); });
  return true;
}

void Service::record(const tally_gc_event& event) noexcept {
  collections_.record(event);
  graphs_.record(event);
  if (reporter_.logs_collections()) reporter_.log(event);
}

tally_stats Service::snapshot() const noexcept {
  tally_stats stats = heap_.books.snapshot();
  collections_.put_totals(stats);
  stats.uptime_ns = heap_.uptime_ns();
  return stats;
}

// Committed pages that were never touched are not resident, so the difference can be negative.
tally_process_stats Service::process(const tally_stats& stats) const noexcept {
  const std::uint64_t resident = heap_.os.resident_bytes();
  return {resident, saturating_sub(resident, stats.total.committed_bytes)};
}

std::vector<tally_label_stats> Service::labels() const {
  std::vector<tally_label_stats> labels;
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    const auto space = static_cast<tally_space>(index);
    std::vector<CountSource::LabelReading> readings;
    if (const CountSource* source = heap_.books.source(space)) source->read_labels(space, readings);
    for (const CountSource::LabelReading& reading : readings) {
      labels.push_back({reading.name, space, reading.allocated.bytes, reading.allocated.objects});
    }
  }
  std::ranges::stable_sort(labels, std::greater(), &tally_label_stats::allocated_bytes);
  return labels;
}

Report Service::figures_between(const tally_stats& since, const tally_stats& now) const {
  Report report;
  report.stats = now;
  report.limit = heap_.limit_info();
  report.process = process(report.stats);
  const tally_stats_change change = change_between(since, report.stats);
  report.rates = {change.elapsed_ns, change.heap.allocated_bytes_per_second, change.heap.allocated_objects_per_second,
                  change.promoted_bytes_per_second};
  report.gc = collections_.summary();
  for (std::size_t cause = 0; cause < TALLY_CAUSE_COUNT; ++cause) {
    report.causes[cause] = collections_.by_cause(static_cast<tally_cause>(cause));
  }
  for (std::size_t phase = 0; phase < TALLY_PHASE_COUNT; ++phase) {
    report.phases[phase] = collections_.by_phase(static_cast<tally_phase>(phase));
  }
  report.labels = labels();
  report.types = collected_types(heap_.types, report.labels);
  report.gauges = gauges_.read();
  return report;
}

Report Service::report(const tally_stats& since) const {
  GraphService::SharedReading graph = graphs_.read_for_report(has_finished_.load());
  // One snapshot serves the table and the tree, so that they agree.
  Report report = figures_between(since, graph && !graph->is_at_teardown ? graph->stats : snapshot());
  report.graph = std::move(graph);
  report.threads = threads_.read_all();
  return report;
}

tally_threshold* Service::try_add_threshold(const tally_threshold_info& info) noexcept {
  auto* threshold = try_create_record<tally_threshold>(heap_, "threshold", info);
  if (threshold == nullptr) return nullptr;
  thresholds_.add(*threshold, snapshot());
  if (threshold_task_.try_start(heap_.os, kThresholdPeriodNs)) return threshold;
  thresholds_.remove(*threshold);
  fail_for_want_of_a_timer();
  return nullptr;
}

bool Service::check_thresholds() noexcept {
  return thresholds_.check([this] { return snapshot(); });
}

}  // namespace tally
