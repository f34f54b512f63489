#include "stats/reporter.h"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "mem/metadata.h"

namespace tally {
namespace {

bool is_lack_of_room(std::error_code error) {
  return error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EFBIG;
}

void write_or_warn(OutputFile& file, const auto& make_text) noexcept {
  if (!file.is_open()) return;
  if (!try_grow([&] { file.warn_once(file.write(make_text())); })) {
    file.warn_once(std::make_error_code(std::errc::not_enough_memory));
  }
}

}  // namespace

tally_status Reporter::open(const ReportConfig& config) {
  stats_format_ = config.stats.format;
  log_format_ = config.log.format;
  // An interval asks for the report, unless the metrics use it.
  const bool reports = config.stats.enabled || (config.interval_ns != 0 && !config.metrics.enabled);
  tally_status status = reports ? stats_.open(config.stats.path, "--mem-stats-file") : TALLY_OK;
  if (status == TALLY_OK && config.log.enabled) status = log_.open(config.log.path, "--gc-log");
  if (status != TALLY_OK || !config.metrics.enabled) return status;
  status = metrics_.open(config.metrics.path, "--mem-metrics-file");
  vm_name_ = std::filesystem::path(metrics_.path()).stem();
  return status;
}

// A full disk may have room again later, and is no reason to keep the VM from starting.
tally_status Reporter::write_first_metrics(const Report& report) {
  const std::error_code error = metrics_.write(render_prometheus(report, vm_name_.c_str()));
  if (error && !is_lack_of_room(error)) return metrics_.status_of(error);
  metrics_.warn_once(error);
  return TALLY_OK;
}

void Reporter::log(const tally_gc_event& event) noexcept {
  if (event.event == TALLY_EVENT_PHASE_END) phase_times_[event.phase] += event.duration_ns;
  if (event.event != TALLY_EVENT_COLLECTION_END) return;
  write_or_warn(log_, [&] { return log_line(event, phase_times_, log_format_); });
  phase_times_ = {};
}

void Reporter::write_report(const std::function<Report()>& gather) noexcept {
  write_or_warn(stats_, [&] { return render(gather(), stats_format_); });
}

void Reporter::write_metrics(const std::function<Report()>& gather) noexcept {
  write_or_warn(metrics_, [&] { return render_prometheus(gather(), vm_name_.c_str()); });
}

}  // namespace tally
