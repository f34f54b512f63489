#include "stats/reporter.h"

#include <fmt/format.h>

#include <new>
#include <utility>

#include "stats/text.h"

namespace tally {
namespace {

void warn(std::string_view line) {
  OutputFile standard_error;
  if (!standard_error.open("")) static_cast<void>(standard_error.write(line));  // There is nowhere else to turn.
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

void Reporter::Output::write(const auto& make_text) noexcept {
  if (!is_open()) return;
  try {
    const std::error_code error = file_.write(make_text(format_));
    if (error && !std::exchange(has_warned_, true)) warn(fmt::format("tally: {}\n", describe(error)));
  } catch (const std::bad_alloc&) {
    static_cast<void>(file_.write("tally: out of memory, so some output is missing here\n"));
  }
}

std::string Reporter::open(const ReportConfig& config) {
  const std::string problem = stats_.open(config.stats);
  return problem.empty() ? log_.open(config.log) : problem;
}

void Reporter::log(const tally_gc_event& event) noexcept {
  if (event.event == TALLY_EVENT_PHASE_END) phase_times_[event.phase] += event.duration_ns;
  if (event.event != TALLY_EVENT_COLLECTION_END) return;
  log_.write([&](tally_report_format format) { return log_line(event, phase_times_, format); });
  phase_times_ = {};
}

void Reporter::write(const Report& report) noexcept {
  stats_.write([&](tally_report_format format) { return render(report, format); });
}

}  // namespace tally
