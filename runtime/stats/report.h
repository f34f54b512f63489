#pragma once

#include <tally/collect.h>
#include <tally/stats.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "mem/space_kinds.h"

namespace tally {

// All that `--mem-stats` shows.
struct Report {
  tally_stats stats{};
  tally_gc_stats gc{};
  std::array<tally_timing, TALLY_CAUSE_COUNT> causes{};
  std::array<tally_timing, TALLY_PHASE_COUNT> phases{};
  std::vector<tally_type_stats> types;  // In any order.
  std::uint64_t rss_bytes = 0;          // Of the whole process.
};

// Ends with a newline. JSON is one line.
[[nodiscard]] std::string render(const Report& report, tally_report_format format);

// What the two formats share.
[[nodiscard]] std::uint64_t unaccounted_bytes(const Report& report) noexcept;
[[nodiscard]] std::vector<tally_type_stats> largest_types_first(const Report& report);

[[nodiscard]] std::string render_text(const Report& report);
[[nodiscard]] std::string render_json(const Report& report);

}  // namespace tally
