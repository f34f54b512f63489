#include "input/tally_reader.h"

#include <algorithm>

#include "input/tally_blocks.h"
#include "input/tally_totals.h"
#include "io/errors.h"

namespace tally::tool {
namespace {

using trace::Event;

class TallyReader {
 public:
  TallyReader(InputFile& file, const ReadOptions& options, Trace& trace, EventStream& events)
      : reader_([&file](char* into, std::size_t room) { return file.read({into, room}); }),
        options_(options),
        run_(trace.run),
        events_(events),
        definitions_(reader_, options, trace),
        blocks_(reader_, options.window, definitions_, events),
        totals_(reader_, definitions_, events) {}

  void read() {
    Event event = reader_.next();
    definitions_.copy_run();
    if (run_.is_aggregate && options_.window != Window{}) {
      fail("an aggregate trace does not say when each block was allocated, so only --until can select a part of it");
    }
    const std::uint64_t last_us = options_.until / 1000;
    std::uint64_t count = 0;
    for (; event != Event::kEnd && reader_.time_us() <= last_us; event = reader_.next(), ++count) {
      if (event == Event::kAllocate) {
        blocks_.allocate();
      } else if (event == Event::kFree) {
        blocks_.free();
      } else {
        handle_rare(event);
      }
    }
    run_.events = count;
    run_.duration = std::min(now(), options_.until);
    blocks_.finish(event, run_.duration);
    totals_.finish(run_.duration);
    // Symbols, threads' names and suppressions may come at the very end.
    while (event != Event::kEnd) event = reader_.next();
    run_.is_complete = reader_.is_complete();
    definitions_.finish();
  }

 private:
  [[nodiscard]] Nanoseconds now() const { return reader_.time_us() * 1000; }

  [[gnu::noinline]] void handle_rare(Event event) {
    if (run_.is_aggregate && event != Event::kTotals) totals_.end_interval();
    // Among single blocks, these would count some twice, and stand for none.
    if (!run_.is_aggregate && (event == Event::kTotals || event == Event::kRemains)) return;
    switch (event) {
      case Event::kMove:
        return blocks_.move();
      case Event::kAccess:
        return blocks_.access();
      case Event::kSetOwner:
        return blocks_.set_owner();
      case Event::kTotals:
        return totals_.add_totals();
      case Event::kRemains:
        return totals_.add_remains();
      case Event::kTeardown:
        totals_.tear_down();
        return blocks_.tear_down();
      case Event::kCollectionEnd:
        return end_collection(reader_.collection());
      case Event::kVmCollection:
        return events_.announce(&Listener::on_garbage_gone, trace::Reclaimer::kVmCollector, now());
      case Event::kFootprints:
        return note_footprints(reader_.footprints());
      case Event::kStep:
        run_.steps = reader_.steps();
        return events_.announce(&Listener::on_step,
                                Step{static_cast<std::uint32_t>(run_.steps), now(), reader_.step_label()});
      default:
        return;
    }
  }

  void end_collection(const trace::Collection& collection) {
    const bool is_full = collection.kind >= TALLY_COLLECT_FULL;
    ++run_.collections;
    run_.full_collections += is_full ? 1 : 0;
    const Nanoseconds start = collection.began_us * 1000;
    events_.announce(&Listener::on_collection,
                     Collection{start, start + std::min(collection.duration_ns, kMostVolume), is_full, collection.cause,
                                collection.freed_bytes, collection.moved_bytes});
    if (is_full) events_.announce(&Listener::on_garbage_gone, trace::Reclaimer::kCollector, now());
  }

  void note_footprints(const trace::Footprints& footprints) {
    Footprint footprint{.time = now()};
    for (std::size_t space = 0; space < footprints.spaces.size(); ++space) {
      footprint.bytes[space] = std::min(footprints.spaces[space].footprint_bytes, kMostVolume / kSpaceCount);
    }
    events_.announce(&Listener::on_footprint, footprint);
    const std::uint64_t rss = std::min(footprints.rss_bytes, kMostVolume);
    run_.peak_rss_bytes = std::max(run_.peak_rss_bytes, rss);
    events_.announce(&Listener::on_rss, now(), rss);
  }

  trace::Reader reader_;
  const ReadOptions& options_;
  Run& run_;
  EventStream& events_;
  TallyDefinitions definitions_;
  TallyBlocks blocks_;
  TallyTotals totals_;
};

}  // namespace

bool is_tally_trace(const InputFile& file) {
  return !file.start().empty() && trace::kMagic.starts_with(file.start().substr(0, trace::kMagic.size()));
}

void read_tally_trace(InputFile& file, const ReadOptions& options, Trace& trace, EventStream& events) {
  try {
    TallyReader(file, options, trace, events).read();
  } catch (const trace::Damage& damage) {
    fail("{}: {}", file.path(), damage.what());
  }
}

}  // namespace tally::tool
