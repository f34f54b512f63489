// Pieces that every view writes in the same way.
#pragma once

#include <string>
#include <string_view>

#include "analysis/call_tree.h"
#include "analysis/costs.h"
#include "io/json_file.h"

namespace tally::tool {

// Writes amounts, with '~' before an estimate and '+' before a rise.
struct Figures {
  bool is_estimate = false;
  bool is_difference = false;

  [[nodiscard]] std::string bytes(std::int64_t amount) const;
  [[nodiscard]] std::string count(std::int64_t amount) const;
  [[nodiscard]] std::string blocks(std::int64_t amount) const;  // "~1,200 blocks".
  [[nodiscard]] std::string of(const CostKind& kind, const Costs& costs) const;
};

// "Peak       13.9 MiB at 1.20 s".
void print_fact(std::string_view label, std::string_view text);
void print_heading(std::string_view heading);

// The lines on a run that come before any figure: its command, its length, and each reason to doubt it.
void print_run(std::string_view label, std::string_view subject, const Run& run);

[[nodiscard]] std::string place_text(const Place& place);

// These write members of the object that is open.
void write_run(JsonWriter& json, const Run& run);
void write_costs(JsonWriter& json, const Costs& costs);
void write_place(JsonWriter& json, const Place& place);
void write_frames(JsonWriter& json, const CallTree& tree, NodeId node);

}  // namespace tally::tool
