#include "stats/reporter.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <new>
#include <utility>

#include "stats/text.h"

namespace tally {

void warn_on_stderr(std::string_view line) {
  OutputFile standard_error(OutputFile::Mode::kAppend);
  if (!standard_error.open("")) static_cast<void>(standard_error.write(line));  // There is nowhere else to turn.
}

namespace {

bool is_lack_of_room(std::error_code error) {
  return error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EFBIG;
}

}  // namespace

std::string Reporter::Output::open(const OutputConfig& config) {
  if (!config.enabled) return "";
  format_ = config.format;
  const std::error_code error = file_.open(config.path);
  return error ? describe(error) : "";
}

std::string Reporter::Output::describe(std::error_code error) const {
  constexpr std::size_t kMaxShownLength = 300;
  return fmt::format("{}: cannot write '{}': {}", flag_, printable(file_.path(), kMaxShownLength), error.message());
}

void Reporter::Output::warn_once(std::error_code error) noexcept {
  if (!error || std::exchange(has_warned_, true)) return;
  try {
    warn_on_stderr(fmt::format("tally: {}\n", describe(error)));
  } catch (const std::bad_alloc&) {
    warn_on_stderr("tally: out of memory, so some output is missing\n");
  }
}

void Reporter::Output::write(const auto& make_text) noexcept {
  if (!is_open()) return;
  try {
    warn_once(file_.write(make_text(format_)));
  } catch (const std::bad_alloc&) {
    warn_once(std::make_error_code(std::errc::not_enough_memory));
  }
}

std::string Reporter::open(const ReportConfig& config) {
  OutputConfig stats = config.stats;
  if (config.interval_ns != 0 && !config.metrics.enabled) stats.enabled = true;  // Nothing else would use the interval.
  std::string problem = stats_.open(stats);
  if (problem.empty()) problem = log_.open(config.log);
  if (problem.empty()) problem = metrics_.open(config.metrics);
  vm_name_ = std::filesystem::path(metrics_.file().path()).stem();
  return problem;
}

// A full disk may have room again later, and is no reason to keep the VM from starting.
std::string Reporter::write_first_metrics(const Report& report) {
  const std::error_code error = metrics_.file().write(render_prometheus(report, vm_name_.c_str()));
  if (error && !is_lack_of_room(error)) return metrics_.describe(error);
  metrics_.warn_once(error);
  return "";
}

void Reporter::log(const tally_gc_event& event) noexcept {
  if (event.event == TALLY_EVENT_PHASE_END) phase_times_[event.phase] += event.duration_ns;
  if (event.event != TALLY_EVENT_COLLECTION_END) return;
  log_.write([&](tally_report_format format) { return log_line(event, phase_times_, format); });
  phase_times_ = {};
}

void Reporter::write_report(const std::function<Report()>& gather) noexcept {
  stats_.write([&](tally_report_format format) { return render(gather(), format); });
}

void Reporter::write_metrics(const std::function<Report()>& gather) noexcept {
  metrics_.write([&](tally_report_format) { return render_prometheus(gather(), vm_name_.c_str()); });
}

}  // namespace tally
