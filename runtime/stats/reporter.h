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

// Writes what the flags asked for. Output that cannot be written is dropped, with one warning on stderr.
// The log, the report and the metrics may be written at the same time, each by one thread at a time.
class Reporter {
 public:
  // These two are for start-up. They set the last error, and throw bad_alloc.
  [[nodiscard]] tally_status open(const ReportConfig& config);
  [[nodiscard]] tally_status write_first_metrics(const Report& report);
  // Nothing is written afterwards.
  void close() noexcept {
    for (OutputFile* file : {&stats_, &metrics_, &log_}) file->close();
  }

  [[nodiscard]] bool logs_collections() const noexcept { return log_.is_open(); }
  // For every event. Writes a line for each collection.
  void log(const tally_gc_event& event) noexcept;

  [[nodiscard]] bool wants_metrics() const noexcept { return metrics_.is_open(); }
  // These call `gather` only if their output was asked for.
  void write_report(const std::function<Report()>& gather) noexcept;
  void write_metrics(const std::function<Report()>& gather) noexcept;

 private:
  OutputFile stats_{OutputFile::Mode::kAppend, "report"};
  OutputFile metrics_{OutputFile::Mode::kReplace, "metrics"};
  OutputFile log_{OutputFile::Mode::kAppend, "log"};
  tally_report_format stats_format_{}, log_format_{};
  std::string vm_name_;       // Tells this VM's series from those in the other files of its folder.
  PhaseTimes phase_times_{};  // Of the collection under way.
};

}  // namespace tally
