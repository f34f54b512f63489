#include "stats/log_line.h"

#include <fmt/format.h>

#include <utility>

#include "stats/text.h"

namespace tally {
namespace {

constexpr auto kEventFields = std::to_array<std::pair<const char*, std::uint64_t tally_gc_event::*>>({
    {"number", &tally_gc_event::number},
    {"start_ns", &tally_gc_event::start_ns},
    {"duration_ns", &tally_gc_event::duration_ns},
    {"footprint_before_bytes", &tally_gc_event::footprint_before_bytes},
    {"footprint_after_bytes", &tally_gc_event::footprint_after_bytes},
    {"freed_bytes", &tally_gc_event::freed_bytes},
    {"freed_objects", &tally_gc_event::freed_objects},
    {"moved_bytes", &tally_gc_event::moved_bytes},
    {"moved_objects", &tally_gc_event::moved_objects},
    {"promoted_bytes", &tally_gc_event::promoted_bytes},
    {"committed_bytes", &tally_gc_event::committed_bytes},
});

const char* kind_name(const tally_gc_event& end) {
  if (end.kind == TALLY_COLLECT_YOUNG) return end.copying ? "young-copying" : "young-in-place";
  return end.kind == TALLY_COLLECT_COMPACT ? "compact" : "full";
}

const char* phase_name(std::size_t index) { return tally_phase_name(static_cast<tally_phase>(index)); }

std::string text_line(const tally_gc_event& end, const PhaseTimes& phases) {
  std::string line = fmt::format(
      "[{:.3f}s] gc {} {} ({}): {} -> {}, freed {} in {} objects, moved {}, promoted {}, committed {}, pause {}",
      static_cast<double>(end.start_ns) / 1e9, end.number, kind_name(end), tally_cause_name(end.cause),
      human_bytes(end.footprint_before_bytes), human_bytes(end.footprint_after_bytes), human_bytes(end.freed_bytes),
      human_count(end.freed_objects), human_bytes(end.moved_bytes), human_bytes(end.promoted_bytes),
      human_bytes(end.committed_bytes), human_time(end.duration_ns));
  line += fmt::format(" ({} thread{}", end.threads, end.threads == 1 ? "" : "s");
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    if (phases[phase] != 0) line += fmt::format(", {} {}", phase_name(phase), human_time(phases[phase]));
  }
  return line + ")\n";
}

// Formatted directly, as mutators wait for it and it holds only numbers and our own names.
std::string json_line(const tally_gc_event& end, const PhaseTimes& phases) {
  std::string line = fmt::format(R"({{"format":"tally-gc","version":1,"kind":"{}","cause":"{}","threads":{})",
                                 kind_name(end), tally_cause_name(end.cause), end.threads);
  for (const auto& [key, field] : kEventFields) line += fmt::format(R"(,"{}":{})", key, end.*field);
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    line += fmt::format(R"(,"{}_ns":{})", phase_name(phase), phases[phase]);
  }
  return line + "}\n";
}

}  // namespace

std::string log_line(const tally_gc_event& end, const PhaseTimes& phases, tally_report_format format) {
  return format == TALLY_REPORT_JSON ? json_line(end, phases) : text_line(end, phases);
}

}  // namespace tally
