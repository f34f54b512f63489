#include "stats/graph/dump_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "mem/metadata.h"
#include "stats/graph/wire.h"

namespace tally::graph {
namespace {

// Perfetto's default clock. All processes of a machine share it, so their dumps line up.
std::uint64_t boot_time_ns() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

std::uint32_t own_pid() { return static_cast<std::uint32_t>(getpid()); }
std::string own_program() { return escaped(program_invocation_short_name, kMostTextBytes); }

bool try_encode(PerfettoWriter& writer, std::string& packets, std::uint64_t time, const Reading& reading,
                bool goes_on) {
  const ProcessPart part{.pid = own_pid(), .declared = &reading.graph.outline(), .goes_on = goes_on};
  return try_write_snapshot(writer, packets, time, reading.detail, reading.graph, {&part, 1});
}

}  // namespace

tally_status DumpFile::open(std::string_view pattern, std::uint64_t uptime_ns) {
  origin_ns_ = boot_time_ns() - uptime_ns;
  PerfettoWriter& writer = writer_.emplace(packets_, own_pid(), own_program());
  total_track_ = writer.add_bytes_track("footprint: total");
  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    space_tracks_[space] =
        writer.add_bytes_track(fmt::format("footprint: {}", tally_space_name(static_cast<tally_space>(space))));
  }
  collected_track_ = writer.add_bytes_track("footprint: around collections");
  committed_track_ = writer.add_bytes_track("committed: total");
  resident_track_ = writer.add_bytes_track("process: resident");
  collection_track_ = writer.add_slice_track("collections");
  const tally_status status = file_.open(pattern, "--mem-dump");
  if (!file_.is_open()) return status;
  failure_ = file_.write(packets_);
  file_.warn_once(failure_);  // A full disk is no reason to keep the VM from starting.
  return TALLY_OK;
}

std::error_code DumpFile::write(const auto& add_packets) noexcept {
  if (failure_ || !file_.is_open()) return failure_;
  packets_.clear();
  std::error_code error = std::make_error_code(std::errc::not_enough_memory);
  const bool encoded = try_grow([&] {
    encode_collections();
    add_packets();
  });
  if (encoded) error = failure_ = file_.write(packets_);
  file_.warn_once(error);
  return error;
}

void DumpFile::add_collection(const tally_gc_event& end) noexcept {
  {
    const std::scoped_lock lock(queueing_);
    queued_[queued_count_++] = {
        end.start_ns,    end.duration_ns, end.footprint_before_bytes,     end.footprint_after_bytes,
        end.moved_bytes, end.cause,       end.kind != TALLY_COLLECT_YOUNG};
    if (queued_count_ < kBatch) return;
  }
  const std::scoped_lock lock(writing_);
  static_cast<void>(write([] {}));
  const std::scoped_lock even_if_nothing_is_written(queueing_);
  queued_count_ = 0;  // Collections come one at a time, so none has been added since.
}

void DumpFile::encode_collections() {
  std::size_t count = 0;
  {
    const std::scoped_lock lock(queueing_);
    count = std::exchange(queued_count_, 0);
    std::copy_n(queued_.begin(), count, taken_.begin());
  }
  for (const Collection& collection : std::span(taken_).first(count)) {
    // An overlap would read as one slice inside another.
    const std::uint64_t start = std::max(origin_ns_ + collection.start_ns, last_collection_ns_);
    const std::uint64_t end = last_collection_ns_ =
        std::max(start, origin_ns_ + collection.start_ns + collection.duration_ns);
    writer_->add_collection(collection_track_, start, end, collection.is_full, tally_cause_name(collection.cause),
                            collection.before_bytes - collection.after_bytes, collection.moved_bytes);
    writer_->set_counter(collected_track_, start, static_cast<std::int64_t>(collection.before_bytes));
    writer_->set_counter(collected_track_, end, static_cast<std::int64_t>(collection.after_bytes));
  }
}

// The importer takes snapshots of one time for a single one, so each gets its own.
void DumpFile::encode_counters(const tally_stats& stats, std::uint64_t resident_bytes) {
  last_counters_ns_ = std::max(origin_ns_ + stats.uptime_ns, last_counters_ns_ + 1);
  const auto set = [&](Track track, std::uint64_t bytes) {
    writer_->set_counter(track, last_counters_ns_, static_cast<std::int64_t>(bytes));
  };
  set(total_track_, stats.total.footprint_bytes);
  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    set(space_tracks_[space], stats.spaces[space].footprint_bytes);
  }
  set(committed_track_, stats.total.committed_bytes);
  if (resident_bytes != 0) set(resident_track_, resident_bytes);
}

std::error_code DumpFile::add_snapshot(const Reading& reading, std::uint64_t resident_bytes, bool goes_on) noexcept {
  const std::scoped_lock lock(writing_);
  if (has_last_snapshot_) return {};
  bool fits = true;
  std::error_code error = write([&] {
    encode_counters(reading.stats, resident_bytes);
    fits = try_encode(*writer_, packets_, last_counters_ns_, reading, goes_on);
  });
  if (!error && !fits) error = std::make_error_code(std::errc::message_size);
  has_last_snapshot_ = !error && !goes_on;
  file_.warn_once(error);
  return error;
}

void DumpFile::finish(const tally_stats& stats, std::uint64_t resident_bytes) noexcept {
  const std::scoped_lock lock(writing_);
  static_cast<void>(write([&] { encode_counters(stats, resident_bytes); }));
  file_.close();
}

std::error_code write_single_dump(OutputFile& file, const Reading& reading) {
  std::string packets;
  PerfettoWriter writer(packets, own_pid(), own_program());
  if (!try_encode(writer, packets, boot_time_ns(), reading, false)) return make_error_code(std::errc::message_size);
  return file.write(packets);
}

}  // namespace tally::graph
