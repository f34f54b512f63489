// Gathers one outline: Tally's own nodes, and then each provider's.
#pragma once

#include <tally/graph.h>

#include <array>
#include <deque>
#include <functional>
#include <new>
#include <string_view>
#include <vector>

#include "stats/graph/outline.h"

namespace tally::graph {
class Builder;
}

struct tally_graph {
  const tally_detail detail;
  const tally_stats& stats;
};

struct tally_node {
  tally::graph::Builder& builder;
  tally::graph::Outline::Node declared;
  bool is_part = false;  // Of its target.
};

namespace tally::graph {

// Its functions throw bad_alloc, but for `attempt`.
class Builder : public tally_graph {
 public:
  // `own_nodes` were made from `counters`. `read_counters` gives them anew.
  Builder(tally_detail level, const tally_stats& counters, std::vector<Outline::Node> own_nodes,
          std::function<tally_stats()> read_counters);

  void run_provider(std::string_view name, tally_provider_fn provide, void* data);
  [[nodiscard]] Outline finish() &&;

  // For the calls that a provider makes. Running out of memory in one costs the provider its nodes.
  void attempt(const auto& change) noexcept {
    try {
      change();
    } catch (const std::bad_alloc&) {
      failure_ = "ran out of memory";
    }
  }
  [[nodiscard]] tally_node* add_node(const char* name);
  void set_entry(tally_node& node, const char* name, Unit unit, std::uint64_t number, const char* text);
  void set_edge(tally_node& node, const char* target, std::uint32_t importance, bool is_part);

 private:
  using Declared = Outline::Node;

  [[nodiscard]] Declared* nearest_own_node(std::string_view name);
  void fit_to_space(tally_node& owner);
  void add_part(tally_node& owner);
  [[nodiscard]] bool is_declared(std::string_view name);

  std::function<tally_stats()> read_counters_;
  std::vector<Declared> own_;     // Sorted by name.
  std::deque<tally_node> nodes_;  // Providers hold pointers to them.
  std::vector<Declared> parts_;
  std::vector<std::string_view> sorted_names_;             // Of `nodes_`, once they are needed.
  std::array<std::uint64_t, TALLY_SPACE_COUNT> parted_{};  // The bytes of each space that parts have taken.
  Problems problems_;
  const char* failure_ = nullptr;  // Of the provider that is running.
};

}  // namespace tally::graph
