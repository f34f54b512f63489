#include "views/report_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/terminal.h"
#include "stats/text.h"
#include "views/common.h"

namespace tally::tool {
namespace {

// The highest footprint in each of some equal stretches of the run.
std::string sparkline(const std::vector<Footprint>& points, Nanoseconds duration, std::int64_t peak) {
  constexpr std::size_t kWidth = 40;
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  auto point = points.begin();
  std::int64_t latest = 0;
  for (std::size_t column = 1; column <= kWidth; ++column) {
    std::int64_t highest = -1;
    for (; point != points.end() && (column == kWidth || point->time <= duration / kWidth * column); ++point) {
      highest = std::max(highest, latest = total_bytes(*point));
    }
    const double share = static_cast<double>(highest < 0 ? latest : highest) / static_cast<double>(peak);
    line += kBars[static_cast<std::size_t>(std::clamp(share * kBars.size(), 0.0, kBars.size() - 1.0))];
  }
  return line;
}

void print_totals(const Report& report) {
  const Figures figures{report.is_estimate()};
  const Run& run = report.profile.trace.run;
  const Costs& total = report.profile.total;

  std::string allocated = fmt::format("{} in {}", figures.bytes(total.bytes), figures.blocks(total.allocations));
  if (run.knows_temporary()) allocated += fmt::format(", of which {} temporary", figures.count(total.temporary));
  print_fact("Allocated", allocated);

  std::string peak = fmt::format("{} at {}", figures.bytes(total.peak), human_time(report.profile.peak_time));
  if (run.peak_rss_bytes != 0) peak += fmt::format("; peak RSS {}", human_bytes(run.peak_rss_bytes));
  print_fact("Peak", peak);
  if (report.timeline != nullptr && total.peak > 0 && run.duration != 0) {
    print_fact("Over time", sparkline(report.timeline->traced, run.duration, total.peak));
  }

  std::string leaked = "nothing";
  if (total.leaked_blocks != 0) {
    leaked = fmt::format("{} in {}", figures.bytes(total.leaked), figures.blocks(total.leaked_blocks));
  }
  if (total.suppressed != 0) leaked += fmt::format("; {} more is suppressed", figures.bytes(total.suppressed));
  print_fact("Leaked", leaked);
  if (total.uncollected != 0) {
    print_fact("", fmt::format("{} more may be garbage: no full collection has judged it{}",
                               figures.bytes(total.uncollected), run.lost_events != 0 ? ", or its free was lost" : ""));
  }
}

void print_comparison(const Report& report, const Profile& base) {
  const Figures figures{report.is_estimate()};
  const Figures changes{report.is_estimate(), true};
  TextTable table;
  table.add({"base", "new", "change", "", "total"});
  const auto add = [&](std::string_view name, bool is_bytes, std::int64_t before, std::int64_t after, bool is_exact) {
    const auto text = [&](Figures style, std::int64_t amount) {
      style.is_estimate &= !is_exact;
      return is_bytes ? style.bytes(amount) : style.count(amount);
    };
    const double percent = 100 * static_cast<double>(after - before) / static_cast<double>(before);
    table.add({text(figures, before), text(figures, after), text(changes, after - before),
               before != 0 && after != before ? fmt::format("{:+.1f}%", percent) : "", std::string(name)});
  };
  for (const char* name : {"leaked", "peak", "bytes", "allocations", "temporary", "uncollected", "copied"}) {
    const CostKind& kind = cost_kind(name);
    const std::int64_t before = kind.of(base.total);
    const std::int64_t after = kind.of(report.profile.total);
    if (report.knows(kind) && (before != 0 || after != 0 || kind.member == &Costs::leaked)) {
      add(name, kind.is_bytes, before, after, false);
    }
  }
  add("peak RSS", true, static_cast<std::int64_t>(base.trace.run.peak_rss_bytes),
      static_cast<std::int64_t>(report.profile.trace.run.peak_rss_bytes), true);
  fmt::print("\n");
  table.print();
}

void print_selection(const Report& report) {
  const Figures figures{report.is_estimate(), report.base != nullptr};
  const Costs selected = report.difference(&Profile::selected);
  print_fact("Selected", fmt::format("{} in {}; {} at the peak; {} leaked", figures.bytes(selected.bytes),
                                     figures.blocks(selected.allocations), figures.bytes(selected.peak),
                                     figures.bytes(selected.leaked)));
}

}  // namespace

void print_summary(const Report& report) {
  if (report.base != nullptr) {
    print_run("Base", report.base_subject, report.base->trace.run);
    print_run("New", report.subject, report.profile.trace.run);
    print_comparison(report, *report.base);
  } else {
    print_run("Trace", report.subject, report.profile.trace.run);
    print_totals(report);
  }
  if (report.is_filtered) print_selection(report);
}

}  // namespace tally::tool
