#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "io/errors.h"
#include "io/terminal.h"
#include "stats/text.h"
#include "views/common.h"
#include "views/report.h"
#include "views/report_summary.h"

namespace tally::tool {
namespace {

struct Section {
  std::string_view cost;
  std::string_view heading;
  std::string_view companion;  // The cost in the next column.
};

constexpr auto kSections = std::to_array<Section>({
    {"leaked", "Leaked: still held at the end", "leaked-blocks"},
    {"peak", "Held at the peak", "leaked"},
    {"bytes", "Most bytes allocated", "allocations"},
    {"allocations", "Most allocations", "bytes"},
    {"temporary", "Most temporary allocations: freed before the next one", "allocations"},
    {"copied", "Most bytes copied, by the collector or by reallocation", "bytes"},
    {"survived", "Most survivors of a first collection", "allocations"},
    {"died-young", "Most blocks freed by their first collection", "allocations"},
    {"leaked-blocks", "Most blocks leaked", "leaked"},
    {"freed-blocks", "Most blocks freed", "allocations"},
    {"suppressed", "Suppressed leaks", "allocations"},
    {"uncollected", "Left at the end, and maybe garbage", "leaked"},
});
static_assert(kSections.size() == kCostKinds.size());

// One table: entries ranked by one cost.
class Ranking {
 public:
  Ranking(const Report& report, const CostKind& cost, std::size_t top)
      : report_(report),
        breakdown_(report.breakdown),
        cost_(cost),
        section_(*std::ranges::find(kSections, cost.name, &Section::cost)),
        figures_{report.is_estimate(), report.base != nullptr},
        top_(top) {
    const ReportOptions& options = report.options;
    const auto weigh = [&](const auto& entries) {
      for (const auto& entry : entries) whole_ += std::abs(cost.of(entry.costs));
    };
    if (options.by == "stack" || !options.tree.empty()) {
      weigh(breakdown_.stacks());
    } else if (options.by == "site") {
      weigh(breakdown_.sites());
    } else {
      weigh(groups_ = breakdown_.by(std::ranges::find(kLabelKinds, options.by, &LabelKind::name)->label));
    }
    const bool is_about_fates =
        cost.member == &Costs::copied || cost.member == &Costs::survived || cost.member == &Costs::died_young;
    shows_fates_ = is_about_fates && report.base == nullptr;
  }

  [[nodiscard]] bool is_empty() const { return whole_ == 0; }

  // Sites that have at least `callers_share` of the cost are followed by their heaviest callers.
  void print(double callers_share) {
    const ReportOptions& options = report_.options;
    print_heading(section_.heading);
    if (is_empty()) return fmt::print("  none\n");
    std::vector<std::string> heads{std::string(cost_.name), "share", std::string(section_.companion)};
    if (shows_fates_) heads.insert(heads.end(), {"survival", "lifetime"});
    heads.push_back(options.tree.empty() ? options.by : options.tree);
    table_.add(std::move(heads));

    if (!options.tree.empty()) {
      for (const Branch& branch : report_.branches(cost_)) add(branch.costs, indented(branch));
    } else if (options.by == "site") {
      add_ranked(breakdown_.sites(), [&](const SiteCosts& site) { add_site(site, callers_share); });
    } else if (options.by == "stack") {
      add_ranked(breakdown_.stacks(), [&](const StackCosts& stack) { add_stack(stack); });
    } else {
      add_ranked(groups_,
                 [&](const LabelCosts& group) { add(group.costs, group.name.empty() ? "(none)" : group.name); });
    }
    table_.print();
    if (is_mostly_unnamed_)
      fmt::print("  ?? has no symbols: install its debug files, or add --skip '?\?' to charge its callers.\n");
  }

 private:
  template <class Entry>
  void add_ranked(const std::vector<Entry>& entries, const auto& add_entry) {
    Costs rest;
    std::int64_t left = 0;
    for (const Entry& entry : entries) {
      if (cost_.of(entry.costs) == 0) continue;
      rest += entry.costs;
      ++left;
    }
    for (const std::uint32_t index : largest(entries, cost_, std::min<std::size_t>(top_, left))) {
      add_entry(entries[index]);
      rest += -entries[index].costs;
      --left;
    }
    if (left != 0) add(rest, fmt::format("({} more)", count_text(left)));
  }

  void add_site(const SiteCosts& site, double callers_share) {
    constexpr std::uint64_t kUsualDepth = 4;
    const Place& place = breakdown_.places()[site.place];
    const std::int64_t amount = cost_.of(site.costs);
    add(site.costs, place_text(place));
    if (static_cast<double>(std::abs(amount)) < callers_share * static_cast<double>(whole_)) return;
    is_mostly_unnamed_ |= site.place != PlaceId::kNone && place.is_unnamed() && std::abs(amount) > whole_ / 2;
    const std::uint64_t depth = report_.options.depth != 0 ? report_.options.depth : kUsualDepth;
    for (const Caller& caller : breakdown_.heaviest_callers(site.place, cost_, depth - 1)) {
      const std::string part = cost_.is_bytes ? figures_.bytes(caller.amount) : figures_.count(caller.amount);
      table_.add_note(fmt::format("  from {}{}{}", breakdown_.places()[caller.place].text(),
                                  caller.amount != amount ? ": " : "", caller.amount != amount ? part : ""));
    }
  }

  void add_stack(const StackCosts& stack) {
    const CallTree& tree = breakdown_.tree();
    add(stack.costs, place_text(tree.place(stack.node)));
    std::uint64_t depth = 1;
    for (NodeId node = tree.parent(stack.node); node != NodeId::kRoot; node = tree.parent(node)) {
      if (depth++ == report_.options.depth) return table_.add_note("  ...");
      table_.add_note(fmt::format("  from {}", tree.place(node).text()));
    }
  }

  void add(const Costs& costs, std::string label) {
    std::vector<std::string> cells{figures_.of(cost_, costs), human_share(std::abs(cost_.of(costs)), whole_),
                                   figures_.of(cost_kind(section_.companion), costs)};
    if (shows_fates_) {
      const double lifetime = std::clamp(costs.lifetimes / static_cast<double>(costs.freed_blocks), 0.0, 0x1p62);
      cells.push_back(human_share(costs.survived, costs.survived + costs.died_young));
      cells.push_back(costs.freed_blocks > 0 ? human_time(static_cast<Nanoseconds>(lifetime)) : "-");
    }
    cells.push_back(std::move(label));
    table_.add(std::move(cells));
  }

  [[nodiscard]] std::string indented(const Branch& branch) const {
    return std::string(std::size_t{2} * branch.depth, ' ') + place_text(breakdown_.places()[branch.place()]);
  }

  const Report& report_;
  const Breakdown& breakdown_;
  const CostKind& cost_;
  const Section& section_;
  const Figures figures_;
  const std::size_t top_;
  std::int64_t whole_ = 0;  // The sum of the magnitudes, which in a diff is more than the total.
  bool shows_fates_ = false;
  bool is_mostly_unnamed_ = false;
  std::vector<LabelCosts> groups_;
  TextTable table_;
};

void print_sizes(const Report& report) {
  constexpr int kLeastBits = 3;
  constexpr double kBarLength = 40;
  std::map<int, Costs> classes;
  for (const auto& [size, costs] : report.sizes) {
    classes[std::max<int>(std::bit_width(std::max<std::uint64_t>(size, 1) - 1), kLeastBits)] += costs;
  }
  std::int64_t most = 1;
  for (const auto& [bits, costs] : classes) most = std::max(most, std::abs(costs.allocations));

  const Figures figures{report.is_estimate(), report.base != nullptr};
  TextTable table;
  table.add({"up to", "bytes", "allocations", "share"});
  for (const auto& [bits, costs] : classes) {
    const double share = static_cast<double>(std::abs(costs.allocations)) / static_cast<double>(most);
    table.add({human_bytes(std::uint64_t{1} << bits), figures.bytes(costs.bytes), figures.count(costs.allocations),
               std::string(static_cast<std::size_t>(share * kBarLength), '#')});
  }
  print_heading("Allocations by size");
  table.print();
}

// The user's own rules are listed even if they match nothing, since that is worth knowing.
void print_suppressions(const Report& report) {
  const Figures figures{report.is_estimate()};
  TextTable table;
  table.add({"bytes", "blocks", "stacks", "rule"});
  bool has_rows = false;
  for (const Suppression& rule : report.profile.suppressions) {
    if (rule.stacks == 0 && (rule.source == kBuiltIn || rule.source == kEmbedded)) continue;
    table.add({figures.bytes(rule.bytes), figures.count(rule.blocks), count_text(rule.stacks),
               fmt::format("leak:{} ({})", rule.pattern, rule.source)});
    has_rows = true;
  }
  if (!has_rows) return;
  print_heading(report.base != nullptr ? "Suppressions in the new run" : "Suppressions");
  table.print();
}

void print_overview(const Report& report) {
  constexpr double kCallersShare = 0.1;
  constexpr double kNoCallers = 2;
  const ReportOptions& options = report.options;
  const CostKind& leading = report.leading_cost();
  const std::size_t top = options.top != 0 ? options.top : options.by == "site" ? 5 : 10;
  Ranking first(report, leading, top);
  if (!first.is_empty()) first.print(kCallersShare);
  if (!first.is_empty() && (!options.tree.empty() || options.by == "stack")) return;  // One such table is long enough.

  const bool is_collected = report.profile.trace.run.collections != 0;
  for (const char* name : {"leaked", "peak", "bytes", "allocations", "temporary", "copied", "survived"}) {
    const CostKind& cost = cost_kind(name);
    if (&cost == &leading || !report.knows(cost)) continue;
    if (cost.member == &Costs::copied && !is_collected) continue;
    Ranking ranking(report, cost, top);
    if (!ranking.is_empty()) ranking.print(options.depth != 0 ? kCallersShare : kNoCallers);
  }
}

}  // namespace

void print_text(const Report& report) {
  const ReportOptions& options = report.options;
  print_summary(report);
  if (options.by == "size") return print_sizes(report);
  if (options.costs.empty()) print_overview(report);
  for (const CostKind* cost : options.costs) Ranking(report, *cost, options.top != 0 ? options.top : 10).print(0);
  print_suppressions(report);
}

}  // namespace tally::tool
