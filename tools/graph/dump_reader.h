// Reads the memory snapshots of a Perfetto trace, one at a time, and passes over all its other packets.
#pragma once

#include <tally/graph.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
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

// Fills its argument, or as much as is left, and says how much.
using ByteSource = std::function<std::size_t(std::span<char>)>;

class DumpReader {
 public:
  // `name` is for messages.
  DumpReader(std::string name, ByteSource source) : name_(std::move(name)), source_(std::move(source)) {}

  // The processes of the next snapshot. None at the end or at a cut. Throws an Error that names the place of damage.
  [[nodiscard]] std::vector<ProcessDump> next();

  // Where the packet begins that the file ends inside.
  [[nodiscard]] std::optional<std::uint64_t> cut_at() const { return cut_at_; }
  // Empty unless a packet so far has named it.
  [[nodiscard]] std::string program_of(std::uint32_t pid) const;

 private:
  [[nodiscard]] bool try_have(std::size_t bytes);
  [[nodiscard]] std::optional<std::string_view> next_packet();
  [[nodiscard]] std::vector<ProcessDump> decode_packet(std::string_view packet);
  void decode_track(std::string_view track);

  std::string name_;
  ByteSource source_;
  std::string buffer_;
  std::size_t used_ = 0;  // Of `buffer_`.
  std::uint64_t packet_offset_ = 0, next_offset_ = 0;
  std::optional<std::uint64_t> cut_at_;
  std::map<std::uint32_t, std::string> programs_;
};

}  // namespace tally::tool
