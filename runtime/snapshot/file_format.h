// The `.heapsnapshot` format, as V8 writes it. It is JSON, but DevTools and memlab find its parts by searching for
// their keys, so the order is fixed: the header with the counts, the nodes, their edges in the same order, and the
// strings.
#pragma once

#include <cstdint>
#include <string_view>

#include "snapshot/text_stream.h"

namespace tally::snapshot {

// Places in the header's lists.
enum class NodeType : std::uint8_t {
  kString = 2,
  kObject = 3,
  kCode = 4,
  kClosure = 5,
  kNumber = 7,
  kNative = 8,
  kSynthetic = 9,
  kSymbol = 12,
};
enum class EdgeType : std::uint8_t { kElement = 1, kProperty = 2, kInternal = 3, kWeak = 6 };

// Tally's own member of the header, which other readers pass over.
struct Provenance {
  std::string_view run;    // The same in the snapshots that share ids.
  std::string_view cause;  // "request", "out-of-memory" or "end".
  std::uint64_t number;    // In its run, from 1.
  bool keeps_ids;          // Later snapshots give all these objects the same ids.
};

// Throws bad_alloc.
void begin_nodes(TextStream& out, std::uint64_t nodes, std::uint64_t edges, const Provenance& provenance);
void begin_edges(TextStream& out) noexcept;
void begin_strings(TextStream& out) noexcept;
void end_file(TextStream& out) noexcept;

[[gnu::always_inline]] inline void put_node(TextStream& out, NodeType type, std::uint32_t name, std::uint32_t id,
                                            std::uint64_t bytes, std::uint64_t edges) noexcept {
  out.put_row(static_cast<unsigned>(type), name, id, bytes, edges, 0U, 0U);
}

// `name` is an element's index, or else the number of a string. An edge gives the place of its node's first field.
[[gnu::always_inline]] inline void put_edge(TextStream& out, EdgeType type, std::uint32_t name,
                                            std::uint64_t node) noexcept {
  constexpr std::uint64_t kNodeFields = 7;
  out.put_row(static_cast<unsigned>(type), name, node * kNodeFields);
}

}  // namespace tally::snapshot
