#include "stats/report.h"

#include <algorithm>
#include <functional>

namespace tally {

std::string render(const Report& report, tally_report_format format) {
  return format == TALLY_REPORT_JSON ? render_json(report) : render_text(report);
}

std::uint64_t unaccounted_bytes(const Report& report) noexcept {
  // Committed pages that were never touched are not resident, so the difference can be negative.
  return report.rss_bytes - std::min(report.rss_bytes, report.stats.total.committed_bytes);
}

std::vector<tally_type_stats> largest_types_first(const Report& report) {
  std::vector<tally_type_stats> types = report.types;
  std::ranges::stable_sort(types, std::greater(), &tally_type_stats::kept_bytes);
  return types;
}

}  // namespace tally
