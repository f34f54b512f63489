#include "views/common.h"

#include <fmt/core.h>

#include "io/terminal.h"
#include "stats/text.h"

namespace tally::tool {
namespace {

std::string marked(const Figures& figures, std::int64_t amount, const std::string& text) {
  return fmt::format("{}{}{}", figures.is_estimate && amount != 0 ? "~" : "",
                     figures.is_difference && amount > 0 ? "+" : "", text);
}

// An estimate keeps three digits.
std::int64_t rounded(const Figures& figures, std::int64_t count) {
  std::int64_t unit = 1;
  while (figures.is_estimate && std::abs(count) / unit >= 1000) unit *= 10;
  return (count + (count < 0 ? -unit : unit) / 2) / unit * unit;
}

std::string tally_of(std::uint64_t count, std::string_view noun) {
  return counted(static_cast<std::int64_t>(std::min(count, kMostVolume)), noun);
}

}  // namespace

std::string Figures::bytes(std::int64_t amount) const { return marked(*this, amount, bytes_text(amount)); }
std::string Figures::count(std::int64_t amount) const {
  return marked(*this, amount, count_text(rounded(*this, amount)));
}
std::string Figures::blocks(std::int64_t amount) const {
  return marked(*this, amount, counted(rounded(*this, amount), "block"));
}

std::string Figures::of(const CostKind& kind, const Costs& costs) const {
  return kind.is_bytes ? bytes(kind.of(costs)) : count(kind.of(costs));
}

void print_fact(std::string_view label, std::string_view text) { fmt::print("{:<11}{}\n", label, plain(text)); }

void print_heading(std::string_view heading) { fmt::print("\n{}\n", heading); }

void print_run(std::string_view label, std::string_view subject, const Run& run) {
  constexpr std::size_t kLongestCommand = 300;
  std::string facts = fmt::format("{}: {}, {}", subject, human_time(run.duration), tally_of(run.events, "event"));
  if (run.collections != 0) {
    facts += fmt::format(", {} ({} full)", tally_of(run.collections, "collection"), human_count(run.full_collections));
  }
  if (run.steps != 0) facts += fmt::format(", {}", tally_of(run.steps, "step"));
  print_fact(label, facts);
  if (!run.command_line.empty()) print_fact("", shortened(run.command_line, kLongestCommand));

  const auto note = [](bool applies, std::string_view text) {
    if (applies) print_fact("", text);
  };
  note(run.sample_bytes != 0,
       fmt::format("Sampled once in {}, so figures with ~ are estimates.", human_bytes(run.sample_bytes)));
  note(!run.is_complete, "The file is cut short: what was live at the cut counts as leaked.");
  note(run.began_mid_run, "Recording began mid-run, so older blocks are missing.");
  note(run.is_aggregate, "It has totals for each interval, so a peak inside one is missed.");
  note(run.lost_events != 0, fmt::format("The recorder dropped {}.", tally_of(run.lost_events, "event")));
  note(run.shortened_stacks != 0, fmt::format("The recorder shortened {}.", tally_of(run.shortened_stacks, "stack")));
  note(run.least_size > 1, fmt::format("Blocks under {} were not recorded.", human_bytes(run.least_size)));
  note(run.most_size < std::uint64_t{1} << 48,
       fmt::format("Blocks over {} were not recorded.", human_bytes(run.most_size)));
  std::string pools;
  for (const std::string& pool : run.pools) pools.append(pools.empty() ? "" : ", ").append(pool);
  note(!pools.empty(), fmt::format("Pools, which --pool shows one at a time: {}", pools));
}

std::string place_text(const Place& place) { return place.site == PlaceId::kNone ? "(no stack)" : place.text(); }

void write_run(JsonWriter& json, const Run& run) {
  json.key("complete").value(run.is_complete);
  json.key("lost_events").value(run.lost_events);
  json.key("estimated").value(run.sample_bytes != 0);
  json.key("sample_bytes").value(run.sample_bytes);
  json.key("aggregate").value(run.is_aggregate);
  json.key("began_mid_run").value(run.began_mid_run);
  json.key("shortened_stacks").value(run.shortened_stacks);
  json.key("recorder").value(run.format == Run::Format::kTally ? "tally" : "heaptrack");
  json.key("command_line").value(run.command_line);
  json.key("duration_ns").value(run.duration);
  json.key("events").value(run.events);
  json.key("peak_rss_bytes").value(run.peak_rss_bytes);
  json.key("collections").value(run.collections);
  json.key("full_collections").value(run.full_collections);
  json.key("steps").value(run.steps);
  json.key("pools").array([&] {
    for (const std::string& pool : run.pools) json.value(pool);
  });
}

void write_costs(JsonWriter& json, const Costs& costs) {
  for (const CostKind& kind : kCostKinds) json.key(kind.json_name).value(kind.of(costs));
  json.key("lifetimes_ns").value(costs.lifetimes);
}

void write_place(JsonWriter& json, const Place& place) {
  json.key("function").value(place.function);
  json.key("file").value(place.file);
  json.key("line").value(place.line);
  json.key("module").value(place.module);
  if (place.address != 0) json.key("address").value(place.name());
}

void write_frames(JsonWriter& json, const CallTree& tree, NodeId node) {
  write_objects(json, "frames", tree.path(node), [&](PlaceId place) { write_place(json, tree.places()[place]); });
}

}  // namespace tally::tool
