// How each space reports itself.
#pragma once

#include <tally/graph.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mem/thread_counters.h"
#include "stats/graph/outline.h"

namespace tally::graph {

inline constexpr std::string_view kOwnTop = "tally";

// "tally/object".
[[nodiscard]] std::string name_of_space(tally_space space);
[[nodiscard]] std::optional<tally_space> space_holding(std::string_view name);

struct KeptOfType {
  const char* name;
  CollectedCounts kept;
};

// The footprints in `stats` must hold all that `types` have kept. Those are needed from the light level on, and
// `labels` at the detailed one. Throws bad_alloc.
[[nodiscard]] std::vector<Outline::Node> space_nodes(tally_detail detail, const tally_stats& stats,
                                                     std::span<const KeptOfType> types,
                                                     std::span<const tally_label_stats> labels);

}  // namespace tally::graph
