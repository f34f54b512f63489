// A splay tree whose nodes are replaced at random. Each step rewires many old objects.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
struct Splay {
  static constexpr std::size_t kNodes = 200'000;
  static constexpr std::size_t kSteps = 1'000'000;
  static constexpr std::size_t kPayloadWords = 57;

  using Payload = Blob<M, 2>;
  struct Node {
    static constexpr tally_type kType = 1;
    static constexpr tally_type_info layout() {
      return {.name = "node", .refs = TALLY_REF(Node, child[0]) | TALLY_REF(Node, child[1]) | TALLY_REF(Node, payload)};
    }

    [[no_unique_address]] typename M::Header header;
    std::uint64_t key;
    Node* child[2];  // Lower keys, then higher.
    Payload* payload;
  };

  static std::uint64_t peak_live_bytes(double scale) {
    return scaled(kNodes, scale) * (sizeof(Node) + Payload::bytes(kPayloadWords));
  }

  // Top-down splaying (Sleator and Tarjan, 1985). Gives the new root: the node with `key`, or a neighbour of it.
  static Node* splay(M m, Node* node, std::uint64_t key) {
    Node* passed[2] = {};  // The trees of the nodes left behind on each side,
    Node* inner[2] = {};   // and in each, the node nearest to `key`.
    auto hang = [&](bool side, Node* subtree) {
      if (inner[side] == nullptr) {
        passed[side] = subtree;
      } else {
        m.store(inner[side], inner[side]->child[!side], subtree);
      }
    };
    while (node->key != key) {
      bool side = key > node->key;
      Node* next = node->child[side];
      if (next != nullptr && next->key != key && (key > next->key) == side) {
        m.store(node, node->child[side], next->child[!side]);
        m.store(next, next->child[!side], node);
        node = next;
        next = node->child[side];
      }
      if (next == nullptr) break;
      hang(!side, node);
      inner[!side] = node;
      node = next;
    }
    for (bool side : {false, true}) {
      hang(side, node->child[side]);
      m.store(node, node->child[side], passed[side]);
    }
    return node;
  }

  // `tree` is a root, and does not hold `key`.
  static void insert(M m, Node*& tree, std::uint64_t key) {
    Payload* payload = Payload::create(m, kPayloadWords, key);
    Root root(m, payload);
    Node* node = make<Node, Fill::kZeroed>(m);
    node->key = key;
    node->payload = payload;
    if (tree != nullptr) {
      Node* neighbour = splay(m, tree, key);
      bool side = key > neighbour->key;
      node->child[side] = neighbour->child[side];
      node->child[!side] = neighbour;
      neighbour->child[side] = nullptr;
    }
    tree = node;
  }

  // Removes a node near `key`, and gives its payload's digest.
  static std::uint64_t remove(M m, Node*& tree, std::uint64_t key) {
    Node* node = splay(m, tree, key);
    tree = node->child[1];
    if (node->child[0] != nullptr) {
      tree = splay(m, node->child[0], node->key);
      m.store(tree, tree->child[1], node->child[1]);
    }
    std::uint64_t digest = node->payload->digest();
    m.release(node->payload);
    m.release(node);
    return digest;
  }

  static std::uint64_t run(M m, double scale) {
    define<Node, Payload>(m);
    Node* tree = nullptr;
    Root root(m, tree);
    Random random;
    auto random_key = [&] { return random.below(std::uint64_t{1} << 32) << 32; };
    std::size_t nodes = scaled(kNodes, scale);
    std::size_t steps = scaled(kSteps, scale);
    std::uint64_t checksum = 0;
    for (std::size_t i = 0; i < steps; i++) {
      insert(m, tree, random_key() | i);
      if (i >= nodes) checksum += remove(m, tree, random_key());
    }
    return checksum;
  }
};

const Registration<Splay> kRegistration("splay", "a splay tree of 100 MB whose nodes are replaced at random");

}  // namespace
}  // namespace tally::bench
