// The text report: one screen, kWidth columns wide.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "stats/report.h"
#include "stats/text.h"

namespace tally {
namespace {

constexpr std::size_t kWidth = 96;
constexpr std::size_t kTopTypes = 8;
constexpr std::size_t kTypeNameWidth = 24;

// A dash for zero lets the figures that matter stand out.
std::string bytes_cell(std::uint64_t bytes) { return bytes == 0 ? "-" : human_bytes(bytes); }
std::string count_cell(std::uint64_t count) { return count == 0 ? "-" : human_count(count); }

std::string rule(char letter) { return std::string(kWidth, letter) + '\n'; }

std::string title(const tally_stats& stats) {
  return fmt::format("{:<32}{:>{}}\n", "Tally memory report", "after " + human_time(stats.uptime_ns), kWidth - 32) +
         rule('=');
}

constexpr std::string_view kSpaceRow = "{:<13}{:>10}{:>13}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}\n";

std::string space_row(std::string_view label, const tally_space_stats& usage) {
  return fmt::format(kSpaceRow, label, bytes_cell(usage.allocated_bytes), count_cell(usage.allocated_objects),
                     bytes_cell(usage.freed_bytes), bytes_cell(usage.moved_bytes), bytes_cell(usage.footprint_bytes),
                     bytes_cell(usage.live_bytes), bytes_cell(usage.peak_bytes), bytes_cell(usage.committed_bytes));
}

std::string spaces_section(const tally_stats& stats) {
  std::string heap;
  std::string non_heap;
  for (int index = 0; index < TALLY_SPACE_COUNT; ++index) {
    const auto space = static_cast<tally_space>(index);
    (is_heap_space(space) ? heap : non_heap) +=
        space_row(fmt::format("  {}", tally_space_name(space)), stats.spaces[space]);
  }
  return fmt::format(kSpaceRow, "Space", "allocated", "objects", "freed", "moved", "footprint", "live", "peak",
                     "committed") +
         space_row("heap", stats.heap) + heap + space_row("non-heap", stats.non_heap) + non_heap + rule('-') +
         space_row("total", stats.total);
}

std::string fact(std::string_view label, std::string_view text) { return fmt::format("{:<15}{}\n", label, text); }

std::string budget_section(const Report& report) {
  const tally_stats& stats = report.stats;
  return fact("Limit", fmt::format("{}, of which {} is committed", human_bytes(stats.limit_bytes),
                                   human_share(stats.total.committed_bytes, stats.limit_bytes))) +
         fact("Process", fmt::format("{} resident, of which {} is in no space", human_bytes(report.rss_bytes),
                                     human_bytes(unaccounted_bytes(report))));
}

std::string collections_section(const Report& report) {
  const tally_gc_stats& gc = report.gc;
  if (gc.collections == 0) return fact("Collections", "none, so nothing is known yet of what is live");
  return fact("Collections",
              fmt::format("{}: {} young ({} copying) and {} full; {} promoted", human_count(gc.collections),
                          human_count(gc.young_collections), human_count(gc.copying_collections),
                          human_count(gc.full_collections), human_bytes(gc.promoted_bytes))) +
         fact("Pauses",
              fmt::format("{}, {} of the run; p50 {}, p90 {}, p99 {}, max {}", human_time(gc.pause_total_ns),
                          human_share(gc.pause_total_ns, report.stats.uptime_ns), human_time(gc.pause_p50_ns),
                          human_time(gc.pause_p90_ns), human_time(gc.pause_p99_ns), human_time(gc.pause_max_ns)));
}

// Half a screen wide, with a row for each cause or phase that has happened.
template <class Key>
std::vector<std::string> timing_rows(std::string_view heading, std::span<const tally_timing> timings,
                                     const char* (*name_of)(Key)) {
  constexpr std::string_view kRow = "{:<13}{:>12}{:>10}{:>10}";
  std::vector<std::string> rows{fmt::format(kRow, heading, "count", "total", "max")};
  for (std::size_t index = 0; index < timings.size(); ++index) {
    const tally_timing& timing = timings[index];
    if (timing.count == 0) continue;
    rows.push_back(fmt::format(kRow, fmt::format("  {}", name_of(static_cast<Key>(index))), human_count(timing.count),
                               human_time(timing.total_ns), human_time(timing.max_ns)));
  }
  return rows;
}

std::string timings_section(const Report& report) {
  if (report.gc.collections == 0) return "";
  const std::vector<std::string> phases = timing_rows("Phase", report.phases, tally_phase_name);
  std::vector<std::string> rows = timing_rows("Cause", report.causes, tally_cause_name);
  rows.resize(std::max(rows.size(), phases.size()));
  for (std::size_t row = 0; row < phases.size(); ++row) {
    rows[row] = fmt::format("{:<{}}{}", rows[row], kWidth - phases[row].size(), phases[row]);
  }
  return fmt::format("\n{}\n", fmt::join(rows, "\n"));
}

tally_type_stats sum_of(std::span<const tally_type_stats> types) {
  tally_type_stats sum{};
  for (const tally_type_stats& type : types) {
    sum.live_bytes += type.live_bytes;
    sum.live_objects += type.live_objects;
    sum.kept_bytes += type.kept_bytes;
    sum.kept_objects += type.kept_objects;
  }
  return sum;
}

constexpr std::string_view kTypeRow = "{:<26}{:>10}{:>13}{:>10}{:>13}{:>8}";

std::string type_row(std::string_view name, const tally_type_stats& type, std::uint64_t all_kept_bytes) {
  constexpr std::uint64_t kBarWidth = 14;
  std::string row = fmt::format(kTypeRow, fmt::format("  {}", name), bytes_cell(type.live_bytes),
                                count_cell(type.live_objects), bytes_cell(type.kept_bytes),
                                count_cell(type.kept_objects), human_share(type.kept_bytes, all_kept_bytes));
  const std::uint64_t bar = (type.kept_bytes * kBarWidth + all_kept_bytes / 2) / all_kept_bytes;
  if (bar > 0) row += "  " + std::string(bar, '#');
  return row + '\n';
}

std::string types_section(const Report& report) {
  std::vector<tally_type_stats> types = largest_types_first(report);
  std::erase_if(types, [](const tally_type_stats& type) { return type.kept_bytes == 0; });
  if (types.empty()) return "";
  const std::uint64_t all_kept_bytes = sum_of(types).kept_bytes;
  const std::size_t named = types.size() <= kTopTypes ? types.size() : kTopTypes - 1;
  std::string text = '\n' + fmt::format(kTypeRow, "Type", "live", "objects", "kept", "objects", "share") + '\n';
  for (const tally_type_stats& type : std::span(types).first(named)) {
    text += type_row(printable(type.name, kTypeNameWidth), type, all_kept_bytes);
  }
  if (const auto others = std::span(types).subspan(named); !others.empty()) {
    text += type_row(fmt::format("({} more)", human_count(others.size())), sum_of(others), all_kept_bytes);
  }
  return text + (report.gc.full_collections == 0
                     ? "\nNo full collection has measured what is live. Kept: what the young collections promoted.\n"
                     : "\nLive: what the last full collection kept. Kept: that, plus what was promoted since.\n");
}

}  // namespace

std::string render_text(const Report& report) {
  return title(report.stats) + spaces_section(report.stats) + '\n' + budget_section(report) +
         collections_section(report) + timings_section(report) + types_section(report);
}

}  // namespace tally
