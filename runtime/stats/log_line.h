#pragma once

#include <tally/collect.h>
#include <tally/stats.h>

#include <array>
#include <cstdint>
#include <string>

namespace tally {

using PhaseTimes = std::array<std::uint64_t, TALLY_PHASE_COUNT>;  // Nanoseconds, within one collection.

// The `--gc-log` line for the collection that `end` ends, with its newline.
[[nodiscard]] std::string log_line(const tally_gc_event& end, const PhaseTimes& phases, tally_report_format format);

}  // namespace tally
