#include "stats/graph/order.h"

#include <fmt/format.h>

#include <optional>
#include <string>

namespace tally::graph {
namespace {

// A depth-first search with a stack of its own, since a chain of owners may be as long as the graph.
class StepSearch {
 public:
  StepSearch(std::span<Node> nodes, Problems& problems)
      : nodes_(nodes), problems_(problems), states_(2 * nodes.size()), next_child_(nodes.size()) {
    for (Index index = 0; index < nodes.size(); ++index) next_child_[index] = index + 1;
  }

  Order run() {
    Order order;
    order.supplied.reserve(nodes_.size());
    order.settled.reserve(nodes_.size());
    push({kRoot, kSettle});
    while (!stack_.empty()) {
      const Step step = stack_.back();
      if (const std::optional<Step> awaited = first_awaited(step); !awaited) {
        (step.kind == kSupply ? order.supplied : order.settled).push_back(step.node);
        pop(State::kDone);
      } else if (state(*awaited) == State::kWaiting) {
        break_cycle(*awaited);
      } else {
        push(*awaited);
      }
    }
    return order;
  }

 private:
  enum Kind : std::uint8_t { kSupply, kSettle };
  enum class State : std::uint8_t { kNew, kWaiting, kDone };
  struct Step {
    Index node;
    Kind kind;
    bool operator==(const Step&) const = default;
  };

  // Only an owner's supply waits for a settling.
  static bool is_edge(Step step, Step awaited) { return step.kind == kSupply && awaited.kind == kSettle; }

  State& state(Step step) { return states_[2 * std::size_t{step.node} + step.kind]; }
  bool is_due(Step step) { return state(step) != State::kDone; }
  void push(Step step) {
    state(step) = State::kWaiting;
    stack_.push_back(step);
  }
  void pop(State becomes) {
    state(stack_.back()) = becomes;
    stack_.pop_back();
  }

  std::optional<Step> first_awaited(Step step) {
    const Node& node = nodes_[step.node];
    if (step.kind == kSupply) {
      if (step.node != kRoot && is_due({node.parent, kSupply})) return Step{node.parent, kSupply};
      if (node.target != kRoot && is_due({node.target, kSettle})) return Step{node.target, kSettle};
      return std::nullopt;
    }
    if (is_due({step.node, kSupply})) return Step{step.node, kSupply};
    for (Index& child = next_child_[step.node]; child < node.end; child = nodes_[child].end) {
      if (is_due({child, kSettle})) return Step{child, kSettle};
    }
    return std::nullopt;
  }

  // Names the last few edges of the cycle that runs up the stack from `start`.
  [[nodiscard]] std::string describe_cycle(Step start) const {
    constexpr int kMostNamed = 6;
    std::string edges;
    int named = 0;
    Step awaited = start;
    for (auto step = stack_.rbegin();; awaited = *step++) {
      if (is_edge(*step, awaited)) {
        if (++named > kMostNamed) return "..., " + edges;
        edges.insert(0, fmt::format("{} owns {}{}", quoted(nodes_[step->node].name), quoted(nodes_[awaited.node].name),
                                    edges.empty() ? "" : ", "));
      }
      if (*step == start) return edges;
    }
  }

  // Drops the newest edge on the stack. The steps above it are no more than two walks of the tree's depth, so little
  // is done twice.
  void break_cycle(Step awaited) {
    problems_.add(fmt::format("ownership cycle: {}; the last edge is dropped", describe_cycle(awaited)));
    while (!is_edge(stack_.back(), awaited)) {
      awaited = stack_.back();
      pop(State::kNew);
    }
    nodes_[stack_.back().node].target = kRoot;
  }

  std::span<Node> nodes_;
  Problems& problems_;
  std::vector<State> states_;
  std::vector<Index> next_child_;  // Those before it are settled.
  std::vector<Step> stack_;
};

}  // namespace

Order order_steps(std::span<Node> nodes, Problems& problems) { return StepSearch(nodes, problems).run(); }

}  // namespace tally::graph
