// Complete binary trees.
#pragma once

#include "workloads/toolkit.h"

namespace tally::bench {

template <Mutator M, class Data>
struct TreeNode {
  static constexpr tally_type kType = 1;
  static constexpr tally_type_info layout() {
    return {.name = "node", .refs = TALLY_REF(TreeNode, left) | TALLY_REF(TreeNode, right)};
  }
  // A leaf.
  [[gnu::always_inline]] static TreeNode* create(M m) {
    auto* node = make<TreeNode>(m);
    node->left = node->right = nullptr;
    node->data = {};
    return node;
  }

  [[no_unique_address]] typename M::Header header;
  TreeNode *left, *right;
  [[no_unique_address]] Data data;
};

constexpr std::uint64_t tree_nodes(int depth) { return (std::uint64_t{2} << depth) - 1; }

// Children first, so that every store initialises a new object.
template <class Node>
Node* build_bottom_up(Mutator auto m, int depth) {
  if (depth == 0) return Node::create(m);
  Node* left = build_bottom_up<Node>(m, depth - 1);
  Root left_root(m, left);
  Node* right = build_bottom_up<Node>(m, depth - 1);
  Root right_root(m, right);
  Node* node = Node::create(m);
  node->left = left;
  node->right = right;
  return node;
}

template <class Node>
std::uint64_t count_nodes(const Node* node) {
  return node->left == nullptr ? 1 : 1 + count_nodes(node->left) + count_nodes(node->right);
}

template <Mutator M, class Node>
void release_tree(M m, Node* node) {
  if constexpr (M::kFreesByHand) {
    if (node->left != nullptr) {
      release_tree(m, node->left);
      release_tree(m, node->right);
    }
    m.release(node);
  }
}

}  // namespace tally::bench
