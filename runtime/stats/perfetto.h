// Encodes Perfetto's trace format: one process, with counter and slice tracks.
#pragma once

#include <protozero/pbf_writer.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace tally {

// Each call appends whole packets to a string, which its owner may drain between calls. No packet depends on the state
// of an earlier one, except that a track is described before its events, so those may come in any order of time. The
// files of several processes can be concatenated. Text must be valid UTF-8. Any call may throw bad_alloc.
class PerfettoWriter {
 public:
  enum class Track : std::uint64_t { kNone };

  // Field numbers, by message.
  enum : protozero::pbf_tag_type { kTracePacket = 1 };
  enum : protozero::pbf_tag_type {
    kPacketTimestamp = 8,
    kPacketSequenceId = 10,
    kPacketTrackEvent = 11,
    kPacketSequenceFlags = 13,
    kPacketTrackDescriptor = 60,
  };
  enum : protozero::pbf_tag_type {
    kTrackUuid = 1,
    kTrackName = 2,
    kTrackProcess = 3,
    kTrackParent = 5,
    kTrackCounter = 8,
  };
  enum : protozero::pbf_tag_type { kProcessPid = 1, kProcessName = 6 };
  enum : protozero::pbf_tag_type { kCounterUnit = 3 };
  enum : protozero::pbf_tag_type {
    kEventAnnotation = 4,
    kEventType = 9,
    kEventTrack = 11,
    kEventName = 23,
    kEventCounterValue = 30,
  };
  enum : protozero::pbf_tag_type { kAnnotationUnsigned = 3, kAnnotationName = 10 };

  struct Argument {
    std::string_view name;
    std::uint64_t value;
  };

  PerfettoWriter(std::string& out, std::uint32_t pid, std::string_view process_name)
      : out_(out), pid_(pid), process_(std::uint64_t{pid} << 32 | 1), last_track_(process_) {
    packet([&](Message& packet) {
      packet.add_uint32(kPacketSequenceFlags, kSequenceStateCleared);
      Message track(packet, kPacketTrackDescriptor);
      track.add_uint64(kTrackUuid, process_);
      Message process(track, kTrackProcess);
      process.add_uint32(kProcessPid, pid);
      add_text(process, kProcessName, process_name);
    });
  }

  [[nodiscard]] Track add_slice_track(std::string_view name) {
    return add_track(name, [](Message&) {});
  }

  [[nodiscard]] Track add_bytes_track(std::string_view name) {
    return add_track(name, [](Message& track) { Message(track, kTrackCounter).add_enum(kCounterUnit, kUnitBytes); });
  }

  // Times are in nanoseconds.
  void set_counter(Track track, std::uint64_t time, std::int64_t value) {
    event(track, time, kTypeCounter, [&](Message& event) { event.add_int64(kEventCounterValue, value); });
  }

  // The slices of one track must nest.
  void begin_slice(Track track, std::uint64_t time, std::string_view name,
                   std::initializer_list<Argument> arguments = {}) {
    event(track, time, kTypeSliceBegin, [&](Message& event) {
      add_text(event, kEventName, name);
      for (const Argument& argument : arguments) {
        Message annotation(event, kEventAnnotation);
        add_text(annotation, kAnnotationName, argument.name);
        annotation.add_uint64(kAnnotationUnsigned, argument.value);
      }
    });
  }

  void end_slice(Track track, std::uint64_t time) {
    event(track, time, kTypeSliceEnd, [](Message&) {});
  }

  void add_collection(Track track, std::uint64_t start, std::uint64_t end, bool is_full, std::string_view cause,
                      std::uint64_t freed_bytes, std::uint64_t moved_bytes) {
    begin_slice(track, start, std::string(is_full ? "full (" : "young (").append(cause) += ')',
                {{"freed_bytes", freed_bytes}, {"moved_bytes", moved_bytes}});
    end_slice(track, end);
  }

  // Any other kind of packet: `fill` adds its fields to the `TracePacket`.
  void packet_at(std::uint64_t time, const std::invocable<protozero::pbf_writer&> auto& fill) {
    packet([&](Message& packet) {
      packet.add_uint64(kPacketTimestamp, time);
      fill(packet);
    });
  }

 private:
  using Message = protozero::pbf_writer;

  enum EventType : std::int32_t { kTypeSliceBegin = 1, kTypeSliceEnd = 2, kTypeCounter = 4 };
  static constexpr std::int32_t kUnitBytes = 3;
  static constexpr std::uint32_t kSequenceStateCleared = 1;

  static void add_text(Message& message, protozero::pbf_tag_type field, std::string_view text) {
    message.add_string(field, text.data(), text.size());
  }

  template <class Fill>
  void packet(const Fill& fill) {
    Message trace(out_);
    Message packet(trace, kTracePacket);
    packet.add_uint32(kPacketSequenceId, pid_ + 1);  // Perfetto's own service has sequence 1.
    fill(packet);
  }

  template <class Fill>
  Track add_track(std::string_view name, const Fill& fill) {
    packet([&](Message& packet) {
      Message track(packet, kPacketTrackDescriptor);
      track.add_uint64(kTrackUuid, ++last_track_);
      track.add_uint64(kTrackParent, process_);
      add_text(track, kTrackName, name);
      fill(track);
    });
    return Track{last_track_};
  }

  template <class Fill>
  void event(Track track, std::uint64_t time, EventType type, const Fill& fill) {
    packet_at(time, [&](Message& packet) {
      Message event(packet, kPacketTrackEvent);
      event.add_enum(kEventType, type);
      event.add_uint64(kEventTrack, static_cast<std::uint64_t>(track));
      fill(event);
    });
  }

  std::string& out_;
  std::uint32_t pid_;
  std::uint64_t process_;
  std::uint64_t last_track_;
};

}  // namespace tally
