// The shape of GCBench (Ellis, Kovac and Boehm): temporary trees built from the top and from the bottom, beside a
// long-lived tree and a pointer-free array.

#include "harness/registration.h"
#include "workloads/trees.h"

namespace tally::bench {
namespace {

template <class M>
struct GcBench {
  static constexpr int kStretchDepth = 18;
  static constexpr int kMinDepth = 4;

  struct Data {
    std::uint64_t weight = 1;
  };
  using Node = TreeNode<M, Data>;
  using Numbers = Blob<M, 2>;

  static std::uint64_t peak_live_bytes(double scale) {
    return tree_nodes(scaled_depth(kStretchDepth, scale)) * sizeof(Node);
  }

  // Parents first, so that every store needs the barrier.
  static void populate(M m, Node* node, int depth) {
    Root root(m, node);
    Node* left = Node::create(m);
    m.store(node, node->left, left);
    Node* right = Node::create(m);
    m.store(node, node->right, right);
    if (depth == 1) return;
    populate(m, node->left, depth - 1);
    populate(m, node->right, depth - 1);
  }

  static Node* build_top_down(M m, int depth) {
    Node* tree = Node::create(m);
    Root root(m, tree);
    populate(m, tree, depth);
    return tree;
  }

  // GCBench never walks a temporary tree, so the checksum takes one path only.
  [[gnu::noinline]] static std::uint64_t build_and_drop(M m, Node* (*build)(M, int), int depth) {
    Node* tree = build(m, depth);
    std::uint64_t weight = 0;
    for (const Node* node = tree; node != nullptr; node = weight % 2 == 0 ? node->left : node->right) {
      weight += node->data.weight;
    }
    release_tree(m, tree);
    return weight;
  }

  static std::uint64_t run(M m, double scale) {
    define<Node, Numbers>(m);
    int stretch_depth = scaled_depth(kStretchDepth, scale);
    int max_depth = stretch_depth - 2;
    std::uint64_t checksum = build_and_drop(m, build_bottom_up<Node>, stretch_depth);

    Node* long_lived = build_top_down(m, max_depth);
    Root tree_root(m, long_lived);
    Numbers* numbers = Numbers::create(m, tree_nodes(stretch_depth), checksum);  // 4 MB.
    Root numbers_root(m, numbers);

    for (int depth = kMinDepth; depth <= max_depth; depth += 2) {
      std::uint64_t trees = 2 * tree_nodes(stretch_depth) / tree_nodes(depth);
      for (std::uint64_t i = 0; i < trees; i++) checksum += build_and_drop(m, build_top_down, depth);
      for (std::uint64_t i = 0; i < trees; i++) checksum += build_and_drop(m, build_bottom_up<Node>, depth);
    }
    return checksum + count_nodes(long_lived) + numbers->digest();
  }
};

const Registration<GcBench> kRegistration("gcbench", "trees built top-down and bottom-up, beside long-lived data");

}  // namespace
}  // namespace tally::bench
