#pragma once

#include "input/tally_definitions.h"
#include "input/tally_volume.h"

namespace tally::tool {

// Turns a Tally trace's events on single blocks into the model's. Each call is for the reader's current event.
class TallyBlocks {
 public:
  TallyBlocks(const trace::Reader& reader, const Window& window, TallyDefinitions& definitions, EventStream& events)
      : reader_(reader), window_(window), definitions_(definitions), events_(events), volume_(reader) {}

  [[gnu::always_inline]] void allocate() {
    const trace::Block& block = reader_.block();
    if (reader_.slot() == live_.size()) live_.push_back({});
    trace::prefetch_from(live_, reader_.slot() + trace::kSlotsAhead);
    Live& live = live_[reader_.slot()];
    live.source = definitions_.source(block.site, block.owner, block.thread);
    live.birth_step = static_cast<std::uint32_t>(reader_.steps());
    live.is_in_pool_asked_for = live.source.is_wanted;
    if (!live.source.is_wanted) return;
    newest_on_thread() = block.id;
    live.source.is_wanted = window_.holds(now(), live.birth_step);
    if (!live.source.is_wanted) return;
    const BlockEvent& event = emit(BlockEvent::Kind::kAllocate, block, live);
    volume_.add(event.bytes + event.blocks);
  }

  [[gnu::always_inline]] void free() {
    const trace::Block& block = reader_.block();
    const Live& live = live_[reader_.slot()];
    trace::prefetch_from(live_, reader_.slot() - trace::kSlotsAhead);
    const bool is_newest = live.is_in_pool_asked_for && std::exchange(newest_on_thread(), 0) == block.id;
    if (!live.source.is_wanted) return;
    BlockEvent& event = emit(BlockEvent::Kind::kFree, block, live);
    const trace::FreeCause cause = reader_.free_cause();
    event.by_collector = cause == trace::FreeCause::kCollector;
    event.has_survived = event.by_collector && reader_.collections() - block.collections_before > 1;
    event.is_temporary = is_newest && (cause == trace::FreeCause::kVm || cause == trace::FreeCause::kResized) &&
                         reader_.run().sample_bytes == 0;
  }

  void move();
  void access();
  void set_owner();

  // What a collector's blocks come to is settled here: it frees them next whether the program held them or not. Blocks
  // that are freed by hand are followed to the end.
  void tear_down();
  // `unheard` is kEnd, or the event at which the read stops early, which the reader has applied already.
  void finish(trace::Event unheard, Nanoseconds end);

 private:
  struct Live {
    TallyDefinitions::Source source;
    std::uint32_t birth_step = 0;
    bool is_in_pool_asked_for = false;  // `source.is_wanted` also needs it to be in the window, and not yet settled.
  };

  [[nodiscard]] Nanoseconds now() const { return reader_.time_us() * 1000; }

  std::uint64_t& newest_on_thread() {
    if (reader_.thread() != thread_) [[unlikely]] {
      newest_elsewhere_[thread_] = newest_;
      thread_ = reader_.thread();
      newest_ = newest_elsewhere_[thread_];
    }
    return newest_;
  }

  [[gnu::always_inline]] BlockEvent& emit(BlockEvent::Kind kind, const trace::Block& block, const Live& live) {
    BlockEvent& event = events_.add();
    event = {.kind = kind,
             .space = live.source.space,
             .reclaimer = live.source.reclaimer,
             .origin = live.source.origin,
             .blocks = 1,
             .bytes = static_cast<std::int64_t>(block.size),
             .size = block.size,
             .time = now(),
             .id = block.id,
             .address = block.address,
             .born = block.born_us * 1000,
             .birth_step = live.birth_step};
    if (reader_.run().sample_bytes != 0) weigh(event, block);
    return event;
  }

  void weigh(BlockEvent& event, const trace::Block& block) const;
  void settle(const trace::Block& block, Live& live, Nanoseconds time);

  const trace::Reader& reader_;
  const Window& window_;
  TallyDefinitions& definitions_;
  EventStream& events_;
  Volume volume_;
  Column<Live> live_;  // By slot.
  std::uint32_t thread_ = 0;
  std::uint64_t newest_ = 0;  // The block that `thread_` allocated last, until it frees any.
  HashMap<std::uint32_t, std::uint64_t> newest_elsewhere_;
  bool is_torn_down_ = false;
};

}  // namespace tally::tool
