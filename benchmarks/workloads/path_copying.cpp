// An immutable map, as a binary trie. An update copies the path to its leaf, and the old version dies.

#include "harness/registration.h"
#include "workloads/trees.h"

namespace tally::bench {
namespace {

template <class M>
struct PathCopying {
  static constexpr int kDepth = 20;
  static constexpr std::size_t kUpdates = 1'000'000;

  struct Data {
    std::uint64_t total = 0;  // Of the values in this subtree.
  };
  using Node = TreeNode<M, Data>;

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
    copy->data.total = node->data.total + amount;
    m.release(node);
    return copy;
  }

  static std::uint64_t digest(const Node* node) {
    return node == nullptr ? 0 : node->data.total + 3 * digest(node->left) + 5 * digest(node->right);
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
