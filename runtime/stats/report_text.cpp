// The text report: one screen, kWidth columns wide.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mem/count.h"
#include "stats/graph/render.h"
#include "stats/report.h"
#include "stats/text.h"

namespace tally {
namespace {

constexpr std::size_t kWidth = 96;
constexpr std::size_t kTopTypes = 8;
constexpr std::size_t kTopLabels = 12;
constexpr std::size_t kTopLabelsBesideTypes = 3;
constexpr std::size_t kFactColumn = 15;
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

std::string fact(std::string_view label, std::string_view text) {
  return fmt::format("{:<{}}{}\n", label, kFactColumn, text);
}

// As many items as fit in `most_lines`, and then how many do not. Any one item fits in a line.
std::string list_fact(std::string_view label, std::span<const std::string> items, std::size_t most_lines) {
  constexpr std::size_t kRoom = kWidth - kFactColumn - std::string_view("; 1,000,000 more").size();
  std::string text;
  for (std::size_t lines = 1; !items.empty() && lines <= most_lines; ++lines) {
    std::string line = items.front();
    for (items = items.subspan(1); !items.empty() && line.size() + items.front().size() + 2 <= kRoom;
         items = items.subspan(1)) {
      line += "; " + items.front();
    }
    if (lines == most_lines && !items.empty()) line += fmt::format("; {} more", human_count(items.size()));
    text += fact(lines == 1 ? label : "", line);
  }
  return text;
}

// The end of a long path says the most.
std::string path_line(std::string_view path) {
  constexpr std::size_t kRoom = kWidth - kFactColumn;
  if (path.empty()) return "";
  if (path.size() <= kRoom) return fact("", printable(path, kRoom));
  return fact("", "..." + printable(path.substr(path.size() - (kRoom - 3)), kRoom - 3));
}

std::string limit_origin(const tally_limit_info& limit) {
  constexpr std::array kSources{"physical memory", "cgroup v1",   "cgroup v2",
                                "RLIMIT_AS",       "--mem-limit", "tally_limit_set"};
  static_assert(kSources.size() == TALLY_LIMIT_CALL + 1);
  if (limit.source_bytes == limit.bytes) return kSources[limit.source];
  return fmt::format("{}, which allows {}", kSources[limit.source], human_bytes(limit.source_bytes));
}

std::string budget_section(const Report& report) {
  const tally_stats& stats = report.stats;
  return fact("Limit",
              fmt::format("{}, of which {} is committed; from {}", human_bytes(stats.limit_bytes),
                          human_share(stats.total.committed_bytes, stats.limit_bytes), limit_origin(report.limit))) +
         path_line(report.limit.path) +
         fact("Process", fmt::format("{} resident, of which {} is in no space", human_bytes(report.process.rss_bytes),
                                     human_bytes(report.process.unaccounted_bytes)));
}

std::string rates_section(const Report& report) {
  const Rates& rates = report.rates;
  std::string text = fmt::format("{}/s allocated in {} objects/s", human_bytes(rates.allocated_bytes_per_second),
                                 human_count(rates.allocated_objects_per_second));
  if (report.gc.collections != 0) text += fmt::format(", {}/s promoted", human_bytes(rates.promoted_bytes_per_second));
  return fact(rates.window_ns == report.stats.uptime_ns ? "Rates" : "Last " + human_time(rates.window_ns), text);
}

// One thread's share would repeat the totals.
std::string threads_section(const Report& report) {
  std::vector<std::string> items;
  for (const tally_thread_stats& thread : report.threads) {
    if (thread.allocated_bytes == 0) continue;
    items.push_back(fmt::format("{}[{}] {}", printable(thread.name, kTypeNameWidth), thread.id,
                                human_bytes(thread.allocated_bytes)));
  }
  return items.size() < 2 ? "" : list_fact("By thread", items, 1);
}

std::string gauge_value(const GaugeReading& gauge) {
  constexpr std::size_t kUnitWidth = 12;
  const auto bits = static_cast<std::uint64_t>(gauge.value);
  const std::uint64_t size = gauge.value < 0 ? -bits : bits;
  const std::string sign = gauge.value < 0 ? "-" : "";
  const std::string unit = printable(gauge.unit, kUnitWidth);
  if (unit == "bytes") return sign + human_bytes(size);
  if (unit == "nanoseconds") return sign + human_time(size);
  return sign + human_count(size) + (unit.empty() ? "" : " ") + unit;
}

std::string gauges_section(const Report& report) {
  std::vector<std::string> items;
  items.reserve(report.gauges.size());
  for (const GaugeReading& gauge : report.gauges) {
    items.push_back(fmt::format("{}: {}", printable(gauge.name, kTypeNameWidth), gauge_value(gauge)));
  }
  return list_fact("Gauges", items, 2);
}

std::string collections_section(const Report& report) {
  const tally_gc_stats& gc = report.gc;
  const tally_stats& stats = report.stats;
  const bool is_all_manual = stats.heap.allocated_objects == stats.spaces[TALLY_SPACE_MANUAL].allocated_objects;
  if (gc.collections == 0 && is_all_manual) return "";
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

struct TypeRow {
  std::string name;
  Count ranked;  // What a collected type has kept, or what was allocated under a label.
  Count live;
};

constexpr std::string_view kTypeCells = "{:<26}{:>10}{:>13}{:>10}{:>13}";
constexpr std::string_view kLabelCells = "{:<26}{:>23}{:>10}{:>13}";

std::string type_cells(const TypeRow& type) {
  return fmt::format(kTypeCells, "  " + type.name, bytes_cell(type.live.bytes), count_cell(type.live.objects),
                     bytes_cell(type.ranked.bytes), count_cell(type.ranked.objects));
}

std::string label_cells(const TypeRow& label) {
  return fmt::format(kLabelCells, "  " + label.name,
                     bytes_cell(label.ranked.bytes / std::max<std::uint64_t>(label.ranked.objects, 1)),
                     bytes_cell(label.ranked.bytes), count_cell(label.ranked.objects));
}

std::string share_cells(std::uint64_t bytes, std::uint64_t all_bytes) {
  constexpr double kBarWidth = 14;
  const long bar = std::lround(kBarWidth * static_cast<double>(bytes) / static_cast<double>(all_bytes));
  return fmt::format("{:>8}{}\n", human_share(bytes, all_bytes), bar > 0 ? "  " + std::string(bar, '#') : "");
}

TypeRow sum_of(std::span<const TypeRow> types) {
  TypeRow sum{fmt::format("({} more)", human_count(types.size())), {}, {}};
  for (const TypeRow& type : types) {
    sum.ranked += type.ranked;
    sum.live += type.live;
  }
  return sum;
}

// The rows that do not fit share the last one.
std::string ranking(const std::string& heading, std::vector<TypeRow> rows, std::size_t most_rows,
                    std::string (*cells)(const TypeRow&)) {
  if (rows.empty()) return "";
  const std::uint64_t all_bytes = sum_of(rows).ranked.bytes;
  if (rows.size() > most_rows) {
    rows[most_rows - 1] = sum_of(std::span(rows).subspan(most_rows - 1));
    rows.resize(most_rows);
  }
  std::string text = fmt::format("\n{}{:>8}\n", heading, "share");
  for (const TypeRow& row : rows) text += cells(row) + share_cells(row.ranked.bytes, all_bytes);
  return text;
}

std::string types_section(const Report& report) {
  std::vector<TypeRow> types;
  for (const tally_type_stats& type : report.types) {
    if (type.kept_bytes == 0) continue;
    types.push_back({printable(type.name, kTypeNameWidth),
                     {type.kept_bytes, type.kept_objects},
                     {type.live_bytes, type.live_objects}});
  }
  std::vector<TypeRow> labels;
  for (const tally_label_stats& label : report.labels) {
    if (label.allocated_bytes == 0) continue;
    const std::string space =
        label.space == TALLY_SPACE_MANUAL ? "" : fmt::format(" ({})", tally_space_name(label.space));
    labels.push_back({printable(label.name, kTypeNameWidth - space.size()) + space,
                      {label.allocated_bytes, label.allocated_objects},
                      {}});
  }
  std::string text = ranking(fmt::format(kTypeCells, "Type", "live", "objects", "kept", "objects"), types,
                             labels.empty() ? kTopTypes : kTopTypes - kTopLabelsBesideTypes, type_cells) +
                     ranking(fmt::format(kLabelCells, "Label", "mean size", "allocated", "objects"), labels,
                             types.empty() ? kTopLabels : kTopLabelsBesideTypes, label_cells);
  if (types.empty()) return text;
  return text + (report.gc.full_collections == 0
                     ? "\nNo full collection has measured what is live. Kept: what the young collections promoted.\n"
                     : "\nLive: what the last full collection kept. Kept: that, plus what was promoted since.\n");
}

}  // namespace

std::string render_text(const Report& report) {
  return title(report.stats) + spaces_section(report.stats) + '\n' + budget_section(report) + rates_section(report) +
         collections_section(report) + threads_section(report) + gauges_section(report) + timings_section(report) +
         types_section(report) + (report.graph ? '\n' + render_text(*report.graph) : "");
}

}  // namespace tally
