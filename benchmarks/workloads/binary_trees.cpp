// Trees of many depths are built, walked and dropped, while one deep tree stays.

#include "harness/registration.h"
#include "workloads/trees.h"

namespace tally::bench {
namespace {

template <class M>
struct BinaryTrees {
  static constexpr int kDepth = 18;
  static constexpr int kMinDepth = 4;

  struct Nothing {};
  using Node = TreeNode<M, Nothing>;
  static_assert(offsetof(Node, right) + sizeof(Node*) == sizeof(Node));

  static std::uint64_t peak_live_bytes(double scale) {
    return tree_nodes(scaled_depth(kDepth, scale) + 1) * sizeof(Node);
  }

  [[gnu::noinline]] static std::uint64_t build_and_drop(M m, int depth) {
    Node* tree = build_bottom_up<Node>(m, depth);
    std::uint64_t nodes = count_nodes(tree);
    release_tree(m, tree);
    return nodes;
  }

  static std::uint64_t run(M m, double scale) {
    define<Node>(m);
    int max_depth = scaled_depth(kDepth, scale);
    std::uint64_t checksum = build_and_drop(m, max_depth + 1);
    Node* long_lived = build_bottom_up<Node>(m, max_depth);
    Root root(m, long_lived);
    for (int depth = kMinDepth; depth <= max_depth; depth += 2) {
      for (int i = 0; i < 1 << (max_depth - depth + kMinDepth); i++) checksum += build_and_drop(m, depth);
    }
    return checksum + count_nodes(long_lived);
  }
};

const Registration<BinaryTrees> kRegistration("binary-trees", "trees of depth 4 to 18, built, walked and dropped");

}  // namespace
}  // namespace tally::bench
