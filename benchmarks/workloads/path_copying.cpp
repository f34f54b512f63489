// An immutable map, as a binary trie. An update copies the path to its leaf, and the old version dies.

#include "harness/registration.h"
#include "workloads/trees.h"

namespace tally::bench {
namespace {

template <class M>
struct PathCopying {
  static constexpr int kDepth = 20;
  static constexpr std::size_t kUpdates = 1'000'000;

  struct Node {
    static constexpr tally_type kType = 1;
    static constexpr tally_type_info layout() {
      return {.name = "node", .refs = TALLY_REF(Node, left) | TALLY_REF(Node, right)};
    }
    [[gnu::always_inline]] static Node* create(M m) { return make<Node, Fill::kZeroed>(m); }

    [[no_unique_address]] typename M::Header header;
    Node *left, *right;
    std::uint64_t total;  // Of the values in this subtree.
  };

  static std::uint64_t peak_live_bytes(double scale) { return tree_nodes(scaled_depth(kDepth, scale)) * sizeof(Node); }

  static Node* with_added(M m, Node* node, std::uint64_t key, std::uint64_t amount) {
    Root node_root(m, node);
    bool goes_left = key % 2 == 0;
    Node* child = goes_left ? node->left : node->right;
    if (child != nullptr) child = with_added(m, child, key / 2, amount);
    Root child_root(m, child);
    Node* copy = make<Node>(m);
    copy->left = goes_left ? child : node->left;
    copy->right = goes_left ? node->right : child;
    copy->total = node->total + amount;
    m.release(node);
    return copy;
  }

  static std::uint64_t digest(const Node* node) {
    return node == nullptr ? 0 : node->total + 3 * digest(node->left) + 5 * digest(node->right);
  }

  static std::uint64_t run(M m, double scale) {
    define<Node>(m);
    int depth = scaled_depth(kDepth, scale);
    Node* map = build_bottom_up<Node>(m, depth);
    Random random;
    for (std::size_t i = scaled(kUpdates, scale); i > 0; i--) {
      map = with_added(m, map, random.below(std::uint64_t{1} << depth), i);
    }
    return digest(map);
  }
};

const Registration<PathCopying> kRegistration("path-copying", "updates to an immutable map of 67 MB");

}  // namespace
}  // namespace tally::bench
