// The Perfetto trace of `--mem-dump`: snapshots of the graph, counters of footprint, and a slice for each collection.
#pragma once

#include <tally/collect.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "base/waiting.h"
#include "stats/graph/render.h"
#include "stats/output_file.h"
#include "stats/perfetto.h"

namespace tally::graph {

// Each write is whole packets, so the file can be read as far as it goes. After a write has failed, which may have left
// half a packet, nothing more is written. Any thread may call, once it is open.
class DumpFile {
 public:
  // As OutputFile's. `uptime_ns` is the heap's, now.
  [[nodiscard]] tally_status open(std::string_view pattern, std::uint64_t uptime_ns);
  // For whether it is open, and for its messages.
  [[nodiscard]] OutputFile& file() noexcept { return file_; }

  // At the end of each collection. It waits for the file only once in `kBatch` times.
  void add_collection(const tally_gc_event& end) noexcept;

  // These also write the collections that are waiting. No snapshot follows one that does not go on. Zero resident bytes
  // mean unknown.
  std::error_code add_snapshot(const Reading& reading, std::uint64_t resident_bytes, bool goes_on) noexcept;
  void finish(const tally_stats& stats, std::uint64_t resident_bytes) noexcept;

 private:
  static constexpr std::size_t kBatch = 256;

  struct Collection {
    std::uint64_t start_ns, duration_ns, before_bytes, after_bytes, moved_bytes;
    tally_cause cause;
    bool is_full;
  };
  using Track = PerfettoWriter::Track;

  // These run under `writing_`.
  std::error_code write(const auto& add_packets) noexcept;
  void encode_collections();
  void encode_counters(const tally_stats& stats, std::uint64_t resident_bytes);

  BriefMutex queueing_;
  std::array<Collection, kBatch> queued_;
  std::size_t queued_count_ = 0;

  Mutex writing_;  // Taken before `queueing_`.
  std::array<Collection, kBatch> taken_;
  OutputFile file_{OutputFile::Mode::kExclusive, "dump"};
  std::error_code failure_;
  std::string packets_;
  std::optional<PerfettoWriter> writer_;
  std::array<Track, TALLY_SPACE_COUNT> space_tracks_{};
  Track total_track_{}, collected_track_{}, committed_track_{}, resident_track_{}, collection_track_{};
  std::uint64_t origin_ns_ = 0;  // The heap's creation, on the trace's clock.
  std::uint64_t last_counters_ns_ = 0, last_collection_ns_ = 0;
  bool has_last_snapshot_ = false;
};

// A trace of one snapshot. Throws bad_alloc.
[[nodiscard]] std::error_code write_single_dump(OutputFile& file, const Reading& reading);

}  // namespace tally::graph
