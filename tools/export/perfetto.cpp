// A Perfetto trace: counters of footprint, and slices for collections and steps.
#include "stats/perfetto.h"

#include <algorithm>
#include <optional>

#include "analysis/timeline.h"
#include "export/formats.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

using Track = PerfettoWriter::Track;

// A counter gets its track with its first value above zero, and an event only when it changes.
struct Counter {
  Track track{};
  std::int64_t bytes = 0;
};

// The total, and each space.
struct CounterGroup {
  std::string_view name;
  Counter total;
  std::array<Counter, kSpaceCount> spaces;
};

class PerfettoExport final : public Listener {
 public:
  PerfettoExport(const Timeline& timeline, Output& output) : timeline_(timeline), output_(output) {}

  void on_start(const Trace& trace) override { run_ = &trace.run; }

  void on_collection(const Collection& collection) override {
    if (collections_ == Track::kNone) collections_ = writer().add_slice_track("collections");
    // Starts are rounded down to microseconds, and an overlap would read as one slice inside another.
    const Nanoseconds start = std::max(collection.start, collection_end_);
    collection_end_ = std::max(start, collection.end);
    writer().add_collection(collections_, start, collection_end_, collection.is_full, plain(collection.cause),
                            collection.freed_bytes, collection.moved_bytes);
  }

  void on_step(const Step& step) override {
    if (steps_ == Track::kNone) {
      steps_ = writer().add_slice_track("steps");
    } else {
      writer().end_slice(steps_, step.start);
    }
    writer().begin_slice(steps_, step.start, step.label.empty() ? "step" : plain(step.label), {{"step", step.number}});
  }

  void on_footprint(const Footprint& footprint) override { set(footprint_, footprint); }

  void on_rss(Nanoseconds time, std::uint64_t bytes) override {
    set(rss_, "process", "resident", time, static_cast<std::int64_t>(bytes));
  }

  // The timeline has heard of the end already.
  void on_end(const Trace& trace) override {
    std::ignore = writer();
    if (steps_ != Track::kNone) writer().end_slice(steps_, trace.run.duration);
    for (const Footprint& point : timeline_.traced) set(traced_, point);
    // A counter is drawn only as far as the last event of the file.
    if (traced_.total.track != Track::kNone) {
      writer().set_counter(traced_.total.track, trace.run.duration, traced_.total.bytes);
    }
  }

 private:
  // The command line is known by the first event, though not at the start.
  PerfettoWriter& writer() {
    constexpr std::uint32_t kPid = 1;  // The format needs one, and heaptrack's files have none.
    output_.drain_if_full();
    if (!writer_) writer_.emplace(output_.buffer(), kPid, plain(run_->command_line));
    return *writer_;
  }

  void set(Counter& counter, std::string_view group, std::string_view name, Nanoseconds time, std::int64_t bytes) {
    if (std::exchange(counter.bytes, bytes) == bytes) return;
    if (counter.track == Track::kNone) counter.track = writer().add_bytes_track(fmt::format("{}: {}", group, name));
    writer().set_counter(counter.track, time, bytes);
  }

  void set(CounterGroup& group, const Footprint& point) {
    set(group.total, group.name, "total", point.time, total_bytes(point));
    for (std::size_t space = 0; space < kSpaceCount; ++space) {
      set(group.spaces[space], group.name, space_name(static_cast<Space>(space)), point.time, point.bytes[space]);
    }
  }

  const Timeline& timeline_;
  Output& output_;
  const Run* run_ = nullptr;
  std::optional<PerfettoWriter> writer_;
  CounterGroup footprint_{.name = "footprint"};
  CounterGroup traced_{.name = "traced"};
  Counter rss_;
  Track collections_{};
  Track steps_{};
  Nanoseconds collection_end_ = 0;
};

}  // namespace

void export_perfetto(const Request& request, Output& output) {
  Timeline timeline;
  PerfettoExport perfetto(timeline, output);
  std::ignore = request.load({&timeline, &perfetto});
}

}  // namespace tally::tool
