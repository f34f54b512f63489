#pragma once

#include <tally/stats.h>

#include <cstddef>

namespace tally {

// `tally_space` lists the collected spaces first, then the other heap spaces, then the rest.
inline constexpr std::size_t kCollectedSpaces = TALLY_SPACE_NON_MOVABLE + 1;

constexpr bool is_collected_space(std::size_t space) { return space < kCollectedSpaces; }
constexpr bool is_heap_space(std::size_t space) { return space <= TALLY_SPACE_MANUAL; }

}  // namespace tally
