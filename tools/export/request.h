// What to export, and the reading that the formats share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/call_tree.h"
#include "analysis/profile.h"

namespace tally::tool {

struct Request {
  std::string trace_path;
  ProfileOptions profile;
  StackOptions stacks;
  const CostKind* chosen_cost = nullptr;
  std::string csv_rows;  // Empty for the default.

  [[nodiscard]] const CostKind& cost() const { return chosen_cost != nullptr ? *chosen_cost : kCostKinds.front(); }

  // `listeners` hear only the blocks that pass the filter. That takes a second read if there is a filter, since a
  // stack's symbols are final only at the end of the first.
  [[nodiscard]] Profile load(const std::vector<Listener*>& listeners = {}) const;

  // A second read after `load`, for the blocks that pass the filter. The trace must not be a pipe.
  void replay(const Profile& loaded, const std::vector<Listener*>& listeners) const;
};

// Sentences on what keeps the figures from being whole and exact, for the formats that have room for them.
[[nodiscard]] std::vector<std::string> caveats(const Request& request, const Profile& profile);

}  // namespace tally::tool
