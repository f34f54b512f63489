// Reads the memory snapshots of a Perfetto trace, one at a time, and passes over all its other packets.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/packet.h"
#include "io/input_file.h"

namespace tally::tool {

class DumpReader {
 public:
  explicit DumpReader(InputFile& file) : file_(file) {}

  // The processes of the next snapshot. None at the end or at a cut. Throws an Error that names the place of damage.
  [[nodiscard]] std::vector<ProcessDump> next();

  // Where the packet begins that the file ends inside.
  [[nodiscard]] std::optional<std::uint64_t> cut_at() const { return cut_at_; }
  // Empty unless a packet so far has named it.
  [[nodiscard]] std::string program_of(std::uint32_t pid) const;

 private:
  [[nodiscard]] bool try_have(std::size_t bytes);
  [[nodiscard]] std::optional<std::string_view> next_packet();

  InputFile& file_;
  std::string buffer_;
  std::size_t used_ = 0;  // Of `buffer_`.
  std::uint64_t packet_offset_ = 0, next_offset_ = 0;
  std::optional<std::uint64_t> cut_at_;
  ProgramNames programs_;
};

}  // namespace tally::tool
