// Reads `.heapsnapshot` files: Tally's, Node's and Chrome's.
#pragma once

#include <cstdint>

#include "io/input_file.h"
#include "retained/heap_graph.h"

namespace tally::tool {

// A file past one of these, or one of JsonScanner's, is refused. Memory grows with what a file holds, not with what its
// header claims.
struct SnapshotLimits {
  static constexpr std::uint64_t kNodes = (std::uint64_t{1} << 31) - 1;
  static constexpr std::uint64_t kEdges = UINT32_MAX - 1;
  static constexpr std::uint64_t kTotalBytes = std::uint64_t{1} << 60;
  static constexpr std::size_t kNamesInAList = 64;  // Of fields, or of the kinds of nodes or edges.
};

// Throws an Error that names the place. Every index in the result is in range.
[[nodiscard]] HeapGraph read_snapshot(InputFile&& input);

}  // namespace tally::tool
