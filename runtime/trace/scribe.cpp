#include "trace/scribe.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

#include "base/address.h"

// A program may define it for LeakSanitizer.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* __lsan_default_suppressions();

namespace tally::trace {

Scribe::Scribe(const Settings& settings, AddressFilter& sampled, std::function<void(std::string_view)> write)
    : settings_(settings), sampled_(sampled), write_(std::move(write)) {
  if (settings.aggregate_ns != 0) aggregator_.emplace(settings.sample_bytes);
}

void Scribe::begin(bool is_mid_run) {
  write_(Encoder::file_header());
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  Fields run;
  run.number(getpid()).number(now.count()).number(static_cast<std::uint64_t>(is_mid_run));
  run.number(settings_.sample_bytes).number(settings_.least_size).number(settings_.most_size).number(settings_.spaces);
  record(Record::kRun, run.number(settings_.aggregate_ns / 1000).text("Tally " TALLY_VERSION));

  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) record(Record::kArgument, Fields().text(word));
  if (const char* lines = __lsan_default_suppressions != nullptr ? __lsan_default_suppressions() : nullptr) {
    record(Record::kSuppressions, Fields().text(lines));
  }
  flush();
}

void Scribe::flush() {
  if (!encoder_.is_empty()) write_(encoder_.take_chunk());
}

void Scribe::record(Record kind, const Fields& fields) {
  encoder_.set_time(time_us_);
  encoder_.record(kind, fields);
  if (encoder_.is_full()) flush();
}

inline void Scribe::free(Slot slot, FreeCause cause) {
  const LiveBlock& block = live_[slot];
  if (aggregator_) {
    aggregator_->freed(block, block.id == last_id_, ended_collections_ > block.collections_before,
                       time_us_ - block.born_us);
  } else {
    encoder_.free(slot, cause);
  }
  if (settings_.sample_bytes != 0 && is_filtered(block.realm, catalog_.site(block.site).space)) {
    sampled_.remove(block.address);
  }
  live_.remove(slot);
}

// A block that seems to be where another arrives has lost its free.
inline void Scribe::vacate(BlockKey key) {
  if (const Slot stale = live_.find(key); stale != LiveTable::kNone) [[unlikely]]
    free(stale, FreeCause::kLost);
}

inline void Scribe::allocate(const Envelope& message) {
  const auto& body = message.body<Allocated>();
  vacate({body.address, body.realm});
  const LiveBlock block{.address = body.address,
                        .realm = body.realm,
                        .id = ++last_id_,
                        .size = body.size,
                        .site = catalog_.site_of(message),
                        .owner = catalog_.owner_of(message, body.owner_depth),
                        .first_address = body.address,
                        .born_us = time_us_,
                        .thread = catalog_.thread_of(message),
                        .born_step = steps_,
                        .collections_before = collections_};
  const Slot slot = live_.add(block);
  if (aggregator_) return aggregator_->allocated(block);
  encoder_.set_owner_scope(block.owner);
  encoder_.allocate(slot, block.site, block.realm == BlockKey::kExternal ? 0 : block.address, block.size);
}

void Scribe::move(const Moved& moved) {
  const Slot slot = live_.find({moved.from});
  if (slot == LiveTable::kNone) return;
  vacate({moved.to});
  live_.move(slot, moved.to);
  LiveBlock& block = live_[slot];
  ++block.moves;
  aggregator_ ? aggregator_->moved(block, block.size) : encoder_.move(slot, moved.to, block.size);
}

void Scribe::resize(const Resized& resized) {
  const Slot slot = live_.find({resized.from});
  if (slot == LiveTable::kNone) return;
  if (resized.to != resized.from) {
    const std::uint64_t copied = std::min(live_[slot].size, resized.new_size);
    aggregator_ ? aggregator_->moved(live_[slot], copied) : encoder_.move_part(slot, resized.to, copied);
  }
  free(slot, FreeCause::kResized);
}

void Scribe::free_range(const RangeFreed& range) {
  for (const Slot slot : live_.overlapping(range.realm, range.start, range.end)) {
    if (live_[slot].address >= range.start) free(slot, FreeCause::kReset);
    if (encoder_.is_full()) flush();
  }
}

void Scribe::access(const Accessed& accessed) {
  for (std::uint32_t realm = 0; realm < catalog_.realms(); ++realm) {
    if (realm == BlockKey::kExternal) continue;
    for (const Slot slot : live_.overlapping(realm, accessed.start, accessed.end)) {
      LiveBlock& block = live_[slot];
      ++block.accesses;
      block.last_access_us = time_us_;
      if (aggregator_) continue;
      const std::uint64_t offset = saturating_sub(accessed.start, block.address);
      encoder_.access(slot, accessed.writes, offset, std::min(accessed.end - block.address, block.size) - offset);
      if (encoder_.is_full()) flush();
    }
  }
}

// The smallest, since pools may lie inside each other.
Scribe::Slot Scribe::innermost_at(std::uint64_t address) {
  Slot best = LiveTable::kNone;
  for (std::uint32_t realm = 0; realm < catalog_.realms(); ++realm) {
    if (realm == BlockKey::kExternal) continue;
    for (const Slot slot : live_.overlapping(realm, address, address + 1)) {
      if (best == LiveTable::kNone || live_[slot].size <= live_[best].size) best = slot;
    }
  }
  return best;
}

void Scribe::set_owner(const Envelope& message) {
  if (aggregator_) return;  // Its allocation is in the first owner's totals, so its free must be too.
  const auto& body = message.body<OwnerSet>();
  const Slot slot = innermost_at(body.address);
  if (slot == LiveTable::kNone) return;
  live_[slot].owner = catalog_.owner_of(message, body.owner_depth);
  encoder_.set_owner(slot, live_[slot].owner);
}

void Scribe::answer(const Find& find) {
  const Slot slot = innermost_at(find.address);
  if (slot == LiveTable::kNone) return;
  const LiveBlock& block = live_[slot];
  tally_block_info& info = *find.answer;
  catalog_.describe(block.site, block.owner, info);
  info.id = block.id;
  info.address = Address{block.address}.as();
  info.first_address = Address{block.first_address}.as();
  info.size = block.size;
  info.thread = block.thread;
  info.born_ns = block.born_us * 1000;
  info.born_step = block.born_step;
  info.collections = collections_ - block.collections_before;
  info.moves = block.moves;
  info.accesses = block.accesses;
  info.last_access_ns = block.last_access_us * 1000;
}

void Scribe::note_collection(const tally_gc_event& event) {
  Fields fields;
  if (event.event == TALLY_EVENT_COLLECTION_START) {
    ++collections_;
    return record(Record::kCollectionBegin, fields.number(event.kind).text(tally_cause_name(event.cause)));
  }
  ended_collections_ = collections_;
  if (event.kind != TALLY_COLLECT_YOUNG) certainty_.note_full_collection(Reclaimer::kCollector, last_id_);
  fields.number(event.duration_ns).number(event.freed_bytes).number(event.moved_bytes).number(event.promoted_bytes);
  record(Record::kCollectionEnd, fields.number(event.footprint_after_bytes));
}

void Scribe::note_footprints(const FootprintNews& news) {
  Fields fields;
  fields.number(news.rss_bytes).number(TALLY_SPACE_COUNT);
  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    fields.number(news.footprint_bytes[space]).number(news.committed_bytes[space]);
  }
  record(Record::kFootprints, fields);
}

void Scribe::note_loss(const Lost& lost) {
  if (lost.counts[std::to_underlying(LossKind::kFree)] != 0) certainty_.note_lost_frees(last_id_);
  Fields fields;
  for (const std::uint64_t count : lost.counts) fields.number(count);
  record(Record::kLoss, fields);
}

void Scribe::write_totals(std::uint64_t time_us) {
  time_us_ = std::max(time_us_, time_us);
  if (aggregator_) aggregator_->take_totals([this](Record kind, const Fields& fields) { record(kind, fields); });
}

void Scribe::note_mark(const Envelope& message) {
  const Record kind = message.body<Mark>().record;
  if (kind == Record::kStep) ++steps_;
  if (kind == Record::kVmCollection) certainty_.note_full_collection(Reclaimer::kVmCollector, last_id_);
  if (kind == Record::kTeardown || kind == Record::kEnd) {
    write_totals(time_us_);
    if (!std::exchange(is_torn_down_, true) && aggregator_) {
      aggregator_->list_remains(
          live_,
          [this](const LiveBlock& block) { return certainty_.is_held(block.id, catalog_.site(block.site).reclaimer); },
          [this](Record remains, const Fields& fields) { record(remains, fields); });
    }
  }
  const std::string_view text = message.tail<Mark>();
  record(kind, text.empty() ? Fields() : Fields().text(text));
}

void Scribe::take(const Envelope& message) {
  time_us_ = std::max<std::uint64_t>(time_us_, message.time_us);  // Threads read the clock before they take a place.
  const Kind kind = message.seal.kind;
  if (kind >= Kind::kThreadNamed && kind <= Kind::kCodeNamed) {
    catalog_.learn(message);
  } else if (!aggregator_ && message.sender != 0) {
    encoder_.set_time(time_us_);
    encoder_.set_thread(catalog_.thread_of(message));
  }
  // clang-format off
  switch (kind) {
    case Kind::kAllocated: allocate(message); break;
    case Kind::kFreed: {
      const auto& freed = message.body<Freed>();
      if (const Slot slot = live_.find({freed.address, freed.realm}); slot != LiveTable::kNone) free(slot, freed.cause);
      break;
    }
    case Kind::kMoved: move(message.body<Moved>()); break;
    case Kind::kResized: resize(message.body<Resized>()); break;
    case Kind::kRangeFreed: free_range(message.body<RangeFreed>()); break;
    case Kind::kAccessed: access(message.body<Accessed>()); break;
    case Kind::kOwnerSet: set_owner(message); break;
    case Kind::kCollection: note_collection(message.body<CollectionNews>().event); break;
    case Kind::kFootprints: note_footprints(message.body<FootprintNews>()); break;
    case Kind::kLost: note_loss(message.body<Lost>()); break;
    case Kind::kMark: note_mark(message); break;
    case Kind::kFind: answer(message.body<Find>()); break;
    case Kind::kFlush: write_totals(time_us_); flush(); break;
    default: break;
  }
  // clang-format on
  if (encoder_.is_full()) [[unlikely]]
    flush();
}

}  // namespace tally::trace
