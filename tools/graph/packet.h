// What one packet of a Perfetto trace says of memory.
#pragma once

#include <tally/graph.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "stats/graph/outline.h"

namespace tally::tool {

// The other limits are in stats/graph/outline.h and wire.h. Messages nest to a fixed depth, so nothing recurses.
inline constexpr std::size_t kMostDumpProcesses = 4096;

struct ProcessDump {
  std::uint32_t pid = 0;
  std::uint64_t time_ns = 0;
  tally_detail detail = TALLY_DETAIL_DETAILED;
  graph::Outline outline;
  bool goes_on = false;  // The process meant to write more.
  std::size_t encoded_bytes = 0;
};

using ProgramNames = std::map<std::uint32_t, std::string>;  // By pid.

// What is wrong with a packet. The reader adds the place.
struct PacketDamage {
  std::string cause;
};

// The processes of its snapshot, if it has one. Throws a PacketDamage, or one of protozero's exceptions.
[[nodiscard]] std::vector<ProcessDump> decode_packet(std::string_view packet, ProgramNames& programs);

}  // namespace tally::tool
