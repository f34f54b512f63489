// Effective sizes come from moving bytes, not from multiplying by shares. At first, the bytes lie in the nodes that
// are beneath no owner. Each owner then takes a whole number of them from its target and spreads them over itself and
// its descendants. No step makes or loses a byte, whatever the shape of the graph.
#include "stats/graph/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "stats/graph/order.h"

namespace tally::graph {
namespace {

// Rounded down. `part` <= `whole`, which is not zero.
std::uint64_t scaled_by(std::uint64_t bytes, std::uint64_t part, std::uint64_t whole) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(bytes) * part / whole);
}

// Splits an amount by weights that add up to `all_weights`. Rounding the running total, rather than each share, keeps
// every share within a byte of its due and their sum exact.
class Splitter {
 public:
  Splitter(std::uint64_t amount, std::uint64_t all_weights) : amount_(amount), all_weights_(all_weights) {}

  std::uint64_t share_for(std::uint64_t weight) {
    if (weight == 0) return 0;
    weights_ += weight;
    const std::uint64_t given_before = std::exchange(given_, scaled_by(amount_, weights_, all_weights_));
    return given_ - given_before;
  }

 private:
  std::uint64_t amount_, all_weights_;
  std::uint64_t weights_ = 0, given_ = 0;
};

class Sizer {
 public:
  Sizer(std::span<Node> nodes, Problems& problems)
      : nodes_(nodes),
        problems_(problems),
        order_(order_steps(nodes, problems)),
        owners_(nodes),
        accounts_(nodes.size()) {}

  void run() {
    for (Index index = 1; index < nodes_.size(); ++index) {
      Node& node = nodes_[index];
      node.holder = node.target != kRoot ? index : nodes_[node.parent].holder;
    }
    std::for_each(order_.supplied.rbegin(), order_.supplied.rend(), [&](Index index) { set_size(index); });
    for (const Index index : order_.settled) settle(index);
    for (auto index = static_cast<Index>(nodes_.size()); index-- > 0;) {
      Node& node = nodes_[index];
      node.effective += node.rest_effective;
      if (index != kRoot) nodes_[node.parent].effective += node.effective;
    }
  }

 private:
  struct Account {
    std::uint64_t beneath = 0;  // The bytes of its descendants, each once.
    std::uint64_t wanted = 0;   // Of an owner: the bytes of the nodes that it is the holder of.
    std::uint64_t received = 0;
  };
  struct Claim {
    Index owner;
    std::uint32_t importance;
    std::uint64_t bytes;
  };

  // After the node's descendants and owners.
  void set_size(Index index) {
    Node& node = nodes_[index];
    const std::uint64_t beneath = accounts_[index].beneath;
    if (node.has_declared_size && node.size < beneath) report_large_children(index);
    owners_.for_each(index, [&](Index owner) {
      const std::uint64_t wanted = accounts_[owner].wanted;
      if (!node.has_declared_size) node.size = std::max(node.size, wanted);
      if (wanted <= std::max(node.size, beneath)) return;
      problems_.add(fmt::format("owner larger than its target: {} has {} bytes, but {} only {}",
                                quoted(nodes_[owner].name), wanted, quoted(node.name), node.size));
    });
    node.rest_size = std::max(node.size, beneath) - beneath;
    if (node.rest_size > kMostBytes - all_bytes_) {
      problems_.add(fmt::format("impossible size: the {} bytes of {} are left out", node.size, quoted(node.name)));
      node.rest_size = 0;
    }
    all_bytes_ += node.rest_size;
    node.size = beneath + node.rest_size;
    accounts_[node.holder].wanted += node.rest_size;
    if (node.holder == kRoot) node.rest_effective = node.rest_size;
    for_each_counting_ancestor(nodes_, index, [&](Index ancestor) {
      accounts_[ancestor].beneath += node.rest_size;
      return true;
    });
  }

  void report_large_children(Index parent) {
    Index largest = parent + 1;
    for_each_child(nodes_, parent, [&](Index child) {
      if (nodes_[child].size > nodes_[largest].size) largest = child;
    });
    problems_.add(fmt::format("children larger than their parent: {} is raised from {} to {} bytes; {} has {}",
                              quoted(nodes_[parent].name), nodes_[parent].size, accounts_[parent].beneath,
                              quoted(nodes_[largest].name), nodes_[largest].size));
  }

  [[nodiscard]] std::span<Node> subtree(Index top) const { return nodes_.subspan(top, nodes_[top].end - top); }

  void settle(Index target) {
    claims_.clear();
    owners_.for_each(
        target, [&](Index owner) { claims_.push_back({owner, nodes_[owner].importance, accounts_[owner].wanted}); });
    if (claims_.empty()) return;
    std::ranges::sort(claims_, {},
                      [](const Claim& claim) { return std::tuple(~claim.importance, claim.bytes, claim.owner); });

    // A target that got only a part of what it wanted passes on the same part of each claim.
    std::uint64_t held = 0;
    for (const Node& node : subtree(target)) held += node.rest_effective;
    const Index holder = nodes_[target].holder;
    for (Claim& claim : claims_) {
      if (const Account& source = accounts_[holder]; holder != kRoot && source.wanted != 0) {
        claim.bytes = scaled_by(claim.bytes, source.received, source.wanted);
      }
      claim.bytes = std::min(claim.bytes, held);
    }

    Splitter loss(grant_claims(), held);
    for (Node& node : subtree(target)) node.rest_effective -= loss.share_for(node.rest_effective);
  }

  // Every owner describes the first bytes of the target, so the claims overlap. A byte goes to the most important ones
  // that reach it, and equals split it. Gives the bytes taken in all.
  std::uint64_t grant_claims() {
    std::uint64_t taken = 0;
    for (auto claim = claims_.begin(); claim != claims_.end();) {
      const auto equals_end =
          std::find_if(claim, claims_.end(), [&](const Claim& other) { return other.importance != claim->importance; });
      for (std::uint64_t unshared = 0; claim != equals_end; ++claim) {
        if (claim->bytes > taken) unshared += claim->bytes - taken;
        taken = std::max(taken, claim->bytes);
        const std::uint64_t share = unshared / static_cast<std::uint64_t>(equals_end - claim);
        unshared -= share;
        supply(claim->owner, share);
      }
    }
    return taken;
  }

  void supply(Index owner, std::uint64_t bytes) {
    accounts_[owner].received = bytes;
    Splitter gain(bytes, accounts_[owner].wanted);
    for (Node& node : subtree(owner)) {
      if (node.holder == owner) node.rest_effective = gain.share_for(node.rest_size);
    }
  }

  std::span<Node> nodes_;
  Problems& problems_;
  const Order order_;  // Before `owners_`: finding it drops edges.
  const Owners owners_;
  std::vector<Account> accounts_;
  std::vector<Claim> claims_;
  std::uint64_t all_bytes_ = 0;
};

}  // namespace

void compute_sizes(std::span<Node> nodes, Problems& problems) { Sizer(nodes, problems).run(); }

}  // namespace tally::graph
