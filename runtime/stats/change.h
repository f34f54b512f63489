#pragma once

#include <tally/stats.h>

namespace tally {

// From the earlier snapshot to the later, whichever comes first here.
[[nodiscard]] tally_stats_change change_between(const tally_stats& one, const tally_stats& other) noexcept;

}  // namespace tally
