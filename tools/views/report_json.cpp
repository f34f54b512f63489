#include "views/common.h"
#include "views/report.h"

namespace tally::tool {
namespace {

void write_profile(JsonWriter& json, const Profile& profile) {
  write_run(json, profile.trace.run);
  json.key("peak_time_ns").value(profile.peak_time);
  json.key("total").object([&] { write_costs(json, profile.total); });
  json.key("selected").object([&] { write_costs(json, profile.selected); });
  write_objects(json, "suppressions", profile.suppressions, [&](const Suppression& rule) {
    json.key("pattern").value(rule.pattern);
    json.key("source").value(rule.source);
    json.key("stacks").value(rule.stacks);
    json.key("blocks").value(rule.blocks);
    json.key("bytes").value(rule.bytes);
  });
}

void write_comparison(JsonWriter& json, const Report& report, const Profile& base) {
  const Run& run = report.profile.trace.run;
  json.key("complete").value(run.is_complete && base.trace.run.is_complete);
  json.key("lost_events").value(run.lost_events + base.trace.run.lost_events);
  json.key("estimated").value(report.is_estimate());
  json.key("total").object([&] { write_costs(json, report.difference(&Profile::total)); });
  json.key("selected").object([&] { write_costs(json, report.difference(&Profile::selected)); });
  json.key("base").object([&] { write_profile(json, base); });
  json.key("new").object([&] { write_profile(json, report.profile); });
}

void write_lists(JsonWriter& json, const Report& report) {
  const Breakdown& breakdown = report.breakdown;
  const CostKind& cost = report.leading_cost();
  const auto write_ranked = [&](std::string_view name, const auto& entries, const auto& write_subject) {
    const std::size_t limit = report.options.top != 0 ? report.options.top : entries.size();
    write_objects(json, name, largest(entries, cost, limit), [&](std::uint32_t index) {
      write_subject(entries[index]);
      write_costs(json, entries[index].costs);
    });
  };

  json.key("sorted_by").value(cost.json_name);
  write_ranked("sites", breakdown.sites(),
               [&](const SiteCosts& site) { write_place(json, breakdown.places()[site.place]); });
  for (const LabelKind& kind : kLabelKinds) {
    write_ranked(kind.plural, breakdown.by(kind.label),
                 [&](const LabelCosts& group) { json.key("name").value(group.name); });
  }
  if (report.options.by == "stack") {
    write_ranked("stacks", breakdown.stacks(),
                 [&](const StackCosts& stack) { write_frames(json, breakdown.tree(), stack.node); });
  }
  if (report.options.by == "size") {
    write_objects(json, "sizes", report.sizes, [&](const auto& entry) {
      json.key("size").value(entry.first);
      json.key("allocations").value(entry.second.allocations);
    });
  }
  if (!report.options.tree.empty()) {
    write_objects(json, "tree", report.branches(cost), [&](const Branch& branch) {
      json.key("depth").value(branch.depth);
      write_place(json, breakdown.places()[branch.place()]);
      write_costs(json, branch.costs);
    });
  }
}

}  // namespace

void print_json(const Report& report) {
  JsonWriter json(stdout);
  json.object([&] {
    write_format(json, report.base != nullptr ? "tally-diff" : "tally-report");
    if (report.base != nullptr) {
      write_comparison(json, report, *report.base);
    } else {
      write_profile(json, report.profile);
    }
    write_objects(json, "budgets", report.options.budgets, [&](const Budget& budget) {
      json.key("condition").value(budget.text());
      json.key("value").value(budget.value(report.profile, report.base));
      json.key("exceeded").value(budget.is_exceeded(report.profile, report.base));
    });
    write_lists(json, report);
  });
}

}  // namespace tally::tool
