#include "graph/dump_reader.h"

#include <protozero/varint.hpp>
#include <tuple>
#include <utility>

#include "io/errors.h"
#include "stats/graph/wire.h"
#include "stats/perfetto.h"

namespace tally::tool {

// It reads in steps, so that a length that is a lie takes no more memory than the file has bytes.
bool DumpReader::try_have(std::size_t bytes) {
  constexpr std::size_t kStepBytes = std::size_t{16} << 10;
  while (buffer_.size() - used_ < bytes) {
    buffer_.erase(0, std::exchange(used_, 0));
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + kStepBytes);
    buffer_.resize(kept + file_.read(std::span(buffer_).subspan(kept)));
    if (buffer_.size() == kept) return false;
  }
  return true;
}

std::optional<std::string_view> DumpReader::next_packet() {
  constexpr char kPacketKey = PerfettoWriter::kTracePacket << 3 | 2;
  packet_offset_ = next_offset_;
  std::ignore = try_have(1 + protozero::max_varint_length);
  if (used_ == buffer_.size()) return std::nullopt;
  const char* const start = &buffer_[used_];
  if (*start != kPacketKey) {
    if (packet_offset_ == 0) fail("{} is no memory dump: it does not begin as a Perfetto trace does", file_.path());
    throw PacketDamage{"no packet begins there"};
  }
  const char* body = start + 1;
  std::uint64_t length = 0;
  try {
    length = protozero::decode_varint(&body, buffer_.data() + buffer_.size());
  } catch (const protozero::end_of_buffer_exception&) {
    cut_at_ = packet_offset_;
    return std::nullopt;
  }
  if (length > graph::wire::kMostPacketBytes) {
    throw PacketDamage{fmt::format("it has {} bytes, and the limit is {}", length, graph::wire::kMostPacketBytes)};
  }
  const std::size_t whole = static_cast<std::size_t>(body - start) + length;
  if (!try_have(whole)) {
    cut_at_ = packet_offset_;
    return std::nullopt;
  }
  used_ += whole;
  next_offset_ += whole;
  return std::string_view(buffer_).substr(used_ - length, length);
}

std::vector<ProcessDump> DumpReader::next() {
  const auto refuse = [&](std::string_view cause) {
    fail("{}: bad packet at byte {}: {}", file_.path(), packet_offset_, cause);
  };
  try {
    while (const std::optional<std::string_view> packet = next_packet()) {
      if (std::vector<ProcessDump> dumps = decode_packet(*packet, programs_); !dumps.empty()) return dumps;
    }
  } catch (const PacketDamage& damage) {
    refuse(damage.cause);
  } catch (const protozero::end_of_buffer_exception&) {
    refuse("a field runs past the end of its message");
  } catch (const protozero::exception&) {
    refuse("a field is malformed");
  }
  return {};
}

std::string DumpReader::program_of(std::uint32_t pid) const {
  const auto found = programs_.find(pid);
  return found != programs_.end() ? found->second : "";
}

}  // namespace tally::tool
