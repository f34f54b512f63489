#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "retained/snapshot_reader.h"
#include "support/test_heap.h"

namespace tally::test {

using tool::HeapGraph;
using tool::NodeIndex;

[[nodiscard]] HeapGraph snapshot_of(tally_mutator* self, unsigned flags = 0);

// "type", or "type:label".
[[nodiscard]] std::string name_of(const HeapGraph& graph, NodeIndex node);
// "from -edge-> to" for each edge to an object, sorted. A weak one has tildes.
[[nodiscard]] std::vector<std::string> edges_to_objects(const HeapGraph& graph);

// Shows each Node as a number, with its own as the label.
void label_nodes(tally_heap* heap);

struct PlainEdge {
  enum Kind { kElement, kProperty, kWeak, kShortcut };

  std::uint32_t to;
  Kind kind = kProperty;
};
struct PlainNode {
  std::int64_t size = 0;
  int type = 0;  // Of "A" to "D".
  std::vector<PlainEdge> edges = {};
};

// As a file whose fields are in another order than V8's. Node N has the id N, and the first is the root.
[[nodiscard]] std::string snapshot_text(const std::vector<PlainNode>& nodes);

}  // namespace tally::test
