#pragma once

#include <tally/snapshot.h>

#include <cstdint>
#include <string_view>

#include "gc/callback.h"
#include "gc/heap_state.h"
#include "snapshot/object_ids.h"

namespace tally::snapshot {

struct Request {
  Callback<tally_snapshot_sink_fn> sink;
  std::string_view cause;  // See Provenance.
  bool wants_ids_kept;
};

// After any but the first, the file lacks its end, so no reader takes it for whole.
enum class Result : std::uint8_t { kWritten, kRefused, kOutOfMemory, kTooManyObjects, kUnsteadyCallback };

// As a message gives it.
[[nodiscard]] const char* cause_of(Result result) noexcept;

// What one heap's snapshots share.
struct Series {
  explicit Series(HeapState& state) noexcept : heap(state) {}

  HeapState& heap;
  ObjectIds ids{heap};
  tally_snapshot_names names{};  // Changed under `exclude_collection`.
  std::uint64_t count = 0;
};

// With the world stopped, straight after a full collection.
[[nodiscard]] Result write_file(Series& series, const Request& request) noexcept;
// For a heap that has never had an object. It does not look at the heap.
[[nodiscard]] Result write_empty_file(const Request& request) noexcept;

}  // namespace tally::snapshot
