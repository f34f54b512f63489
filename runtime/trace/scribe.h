#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "base/address_filter.h"
#include "trace/aggregator.h"
#include "trace/catalog.h"
#include "trace/config.h"
#include "trace/live_table.h"

namespace tally::trace {

// Turns one trace's messages into the bytes of its file. The writer's alone. Throws bad_alloc, and what `write` does.
class Scribe {
 public:
  Scribe(const Settings& settings, AddressFilter& sampled, std::function<void(std::string_view)> write);

  // The file's header, and what is known of the process.
  void begin(bool is_mid_run);
  void take(const Envelope& message);
  // In an aggregate trace, what has changed since the last time.
  void write_totals(std::uint64_t time_us);
  // Writes all that is pending as a chunk.
  void flush();

  // What the recorder's tables take, at the top of their range: while one doubles, and with the index by address.
  [[nodiscard]] std::uint64_t table_bytes() const {
    constexpr std::uint64_t kMostEntryBytes = 250;
    return kMostEntryBytes * (live_.slots().size() + catalog_.entries());
  }

 private:
  using Slot = LiveTable::Slot;

  void record(Record kind, const Fields& fields = {});
  void allocate(const Envelope& message);
  void free(Slot slot, FreeCause cause);
  void vacate(BlockKey key);
  void move(const Moved& moved);
  void resize(const Resized& resized);
  void free_range(const RangeFreed& range);
  void access(const Accessed& accessed);
  void set_owner(const Envelope& message);
  [[nodiscard]] Slot innermost_at(std::uint64_t address);
  void answer(const Find& find);
  void note_collection(const tally_gc_event& event);
  void note_footprints(const FootprintNews& news);
  void note_loss(const Lost& lost);
  void note_mark(const Envelope& message);

  const Settings settings_;
  AddressFilter& sampled_;
  const std::function<void(std::string_view)> write_;
  Encoder encoder_;
  Catalog catalog_{encoder_};
  LiveTable live_;
  std::optional<Aggregator> aggregator_;
  Certainty certainty_;
  std::uint64_t time_us_ = 0, last_id_ = 0;
  std::uint32_t steps_ = 0, collections_ = 0, ended_collections_ = 0;
  bool is_torn_down_ = false;
};

}  // namespace tally::trace
