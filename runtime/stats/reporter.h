#pragma once

#include <tally/collect.h>
#include <tally/stats.h>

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

struct ReportConfig {
  OutputConfig stats;  // --mem-stats, --mem-stats-file
  OutputConfig log;    // --gc-log, --gc-log-format
};

// Writes what the flags asked for. Output that cannot be written is dropped, with one warning on stderr.
class Reporter {
 public:
  // At start-up. Gives nothing, or why a path cannot be written.
  [[nodiscard]] std::string open(const ReportConfig& config);

  [[nodiscard]] bool logs_collections() const noexcept { return log_.is_open(); }
  // For every event, by one collecting thread at a time. Writes a line for each collection.
  void log(const tally_gc_event& event) noexcept;

  [[nodiscard]] bool wants_report() const noexcept { return stats_.is_open(); }
  // May run at the same time as `log`.
  void write(const Report& report) noexcept;

 private:
  class Output {
   public:
    explicit Output(const char* flag) noexcept : flag_(flag) {}
    [[nodiscard]] std::string open(const OutputConfig& config);
    [[nodiscard]] bool is_open() const noexcept { return file_.is_open(); }
    // `make_text` is given the format.
    void write(const auto& make_text) noexcept;

   private:
    [[nodiscard]] std::string describe(std::error_code error) const;

    const char* flag_;
    OutputFile file_;
    tally_report_format format_ = TALLY_REPORT_TEXT;
    bool has_warned_ = false;
  };

  Output stats_{"--mem-stats-file"};
  Output log_{"--gc-log"};
  PhaseTimes phase_times_{};  // Of the collection under way.
};

}  // namespace tally
