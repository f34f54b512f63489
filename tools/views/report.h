// What `tally report` and `tally diff` show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/bounded_tree.h"
#include "analysis/budget.h"
#include "analysis/size_histogram.h"
#include "analysis/timeline.h"

namespace tally::tool {

struct ReportOptions {
  std::vector<const CostKind*> costs;  // Empty for an overview.
  std::string by = "site";
  std::string tree;
  std::uint64_t top = 0;  // Zero for the view's own default, here and in `depth`.
  std::uint64_t depth = 0;
  double least_share = 0.01;
  bool as_json = false;
  std::vector<Budget> budgets;
};

struct Report {
  const ReportOptions& options;
  const Profile& profile;
  const Profile* base;  // For a diff.
  const Breakdown& breakdown;
  const SizeHistogram::Counts& sizes;
  const Timeline* timeline;
  bool is_filtered;
  std::string subject, base_subject;  // "app.trace" or "step 3 of app.trace".

  [[nodiscard]] Costs difference(Costs Profile::* costs) const;
  [[nodiscard]] bool is_estimate() const;
  [[nodiscard]] bool knows(const CostKind& cost) const;

  // The cost that a reader should see first: the leak if it is a tenth of the peak, and else the peak.
  [[nodiscard]] const CostKind& leading_cost() const;
  [[nodiscard]] std::vector<Branch> branches(const CostKind& cost) const;
};

void print_text(const Report& report);
void print_json(const Report& report);

}  // namespace tally::tool
