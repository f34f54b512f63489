#pragma once

#include <tally/collect.h>
#include <tally/graph.h>
#include <tally/stats.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "stats/log_line.h"
#include "stats/output_file.h"
#include "stats/report.h"

namespace tally {

struct OutputConfig {
  bool enabled = false;
  tally_report_format format = TALLY_REPORT_TEXT;
  std::string path;  // As OutputFile takes it.
};

struct GraphConfig {
  std::optional<tally_detail> report_detail;         // --mem-stats-graph
  OutputConfig dump;                                 // --mem-dump
  tally_detail dump_detail = TALLY_DETAIL_DETAILED;  // --mem-dump-detail
  std::uint64_t dump_interval_ns = 1'000'000'000;    // --mem-dump-interval
};

struct ReportConfig {
  OutputConfig stats;             // --mem-stats, --mem-stats-file
  OutputConfig metrics;           // --mem-metrics-file
  OutputConfig log;               // --gc-log, --gc-log-format
  std::uint64_t interval_ns = 0;  // --mem-stats-interval
  GraphConfig graph;
};

// Allocates nothing, and raises no signal.
void warn_on_stderr(std::string_view line);

// Writes what the flags asked for. Output that cannot be written is dropped, with one warning on stderr.
// The log, the report and the metrics may be written at the same time, each by one thread at a time.
class Reporter {
 public:
  // These two are for start-up. They give nothing, or why a path cannot be written.
  [[nodiscard]] std::string open(const ReportConfig& config);
  [[nodiscard]] std::string write_first_metrics(const Report& report);
  // Nothing is written afterwards.
  void close() noexcept {
    for (Output* output : {&stats_, &metrics_, &log_}) output->close();
  }

  [[nodiscard]] bool logs_collections() const noexcept { return log_.is_open(); }
  // For every event. Writes a line for each collection.
  void log(const tally_gc_event& event) noexcept;

  [[nodiscard]] bool wants_metrics() const noexcept { return metrics_.is_open(); }
  // These call `gather` only if their output was asked for.
  void write_report(const std::function<Report()>& gather) noexcept;
  void write_metrics(const std::function<Report()>& gather) noexcept;

 private:
  class Output {
   public:
    Output(const char* flag, OutputFile::Mode mode) noexcept : flag_(flag), file_(mode) {}
    [[nodiscard]] std::string open(const OutputConfig& config);
    void close() noexcept { file_.close(); }
    [[nodiscard]] bool is_open() const noexcept { return file_.is_open(); }
    [[nodiscard]] const OutputFile& file() const noexcept { return file_; }
    // `make_text` is given the format.
    void write(const auto& make_text) noexcept;
    [[nodiscard]] std::string describe(std::error_code error) const;
    void warn_once(std::error_code error) noexcept;

   private:
    const char* flag_;
    OutputFile file_;
    tally_report_format format_ = TALLY_REPORT_TEXT;
    bool has_warned_ = false;
  };

  Output stats_{"--mem-stats-file", OutputFile::Mode::kAppend};
  Output metrics_{"--mem-metrics-file", OutputFile::Mode::kReplace};
  Output log_{"--gc-log", OutputFile::Mode::kAppend};
  std::string vm_name_;       // Tells this VM's series from those in the other files of its folder.
  PhaseTimes phase_times_{};  // Of the collection under way.
};

}  // namespace tally
