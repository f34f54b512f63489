// Perfetto's MemoryTrackerSnapshot: its field numbers, for the writer here and the reader in tools/.
#pragma once

#include <tally/graph.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "stats/graph/graph.h"

namespace tally {
class PerfettoWriter;
}

namespace tally::graph {
namespace wire {

// No longer packet is written or read.
inline constexpr std::size_t kMostPacketBytes = std::size_t{64} << 20;

// Fields from 1001 on are Tally's own, and Perfetto passes over them.
enum : std::uint32_t { kPacketSnapshot = 73 };
enum : std::uint32_t { kSnapshotId = 1, kSnapshotDetail = 2, kSnapshotProcess = 3 };
enum : std::uint32_t {
  kProcessPid = 1,
  kProcessNode = 2,
  kProcessEdge = 3,
  // Perfetto needs a graph that is sound and has no weak nodes. Where mending or pruning may have lost something that a
  // merge or a message needs, the outline follows as it was declared, and readers that know it use that alone.
  kProcessDeclaredNode = 1001,
  kProcessProblem = 1002,
  kProcessProblemsLeftOut = 1003,
  kProcessGoesOn = 1004,  // More snapshots were to follow.
};
enum : std::uint32_t {
  kNodeId = 1,
  kNodeName = 2,
  kNodeWeak = 3,
  kNodeSize = 4,
  kNodeEntry = 5,
  kNodeTargetName = 1001,  // These two are a declared node's edge.
  kNodeImportance = 1002,
};
enum : std::uint32_t { kEntryName = 1, kEntryUnit = 2, kEntryNumber = 3, kEntryText = 4, kEntryIsTotal = 1001 };
enum : std::uint32_t { kEdgeSource = 1, kEdgeTarget = 2, kEdgeImportance = 3 };

// The format numbers the levels the other way round, so this converts in both directions.
constexpr std::uint32_t reversed(std::uint32_t level) { return TALLY_DETAIL_DETAILED - level; }

}  // namespace wire

// One process's share of a graph.
struct ProcessPart {
  std::uint32_t pid;
  const Outline* declared;
  std::string prefix{};  // In a merged graph, what its nodes' names have in front, such as "4711/".
  bool goes_on = false;
};

// Appends one packet to `packets`, which are the writer's, unless it would be too long. Throws bad_alloc.
[[nodiscard]] bool try_write_snapshot(PerfettoWriter& writer, std::string& packets, std::uint64_t time,
                                      tally_detail detail, const Graph& graph, std::span<const ProcessPart> parts);

}  // namespace tally::graph
