// What `tally blocks` shows of a whole trace.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/bounded_tree.h"
#include "analysis/step_growth.h"
#include "analysis/waste.h"

namespace tally::tool {

// A part that was not asked for has no value. Lists are ranked, and cut to length.
struct BlockSurvey {
  struct Remaining {
    PlaceId site{};
    BlockEvent block;
  };

  const std::string& path;
  const Trace& trace;
  const Places& places;
  std::optional<std::vector<Growing>> growing;
  std::optional<std::vector<Outliving>> outliving;
  std::optional<std::vector<Waste>> waste;
  std::optional<std::vector<Branch>> owners;
  std::optional<std::vector<Remaining>> largest;
  bool has_accesses = false;
};

void print_text(const BlockSurvey& survey);
void print_json(const BlockSurvey& survey);

}  // namespace tally::tool
