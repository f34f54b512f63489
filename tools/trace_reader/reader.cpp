// The reader's loop, and the records that have no length.

#include "trace_reader/reader.h"

#include <utility>

namespace tally::trace {
namespace {

constexpr std::uint64_t kSizeBound = std::uint64_t{1} << 56;
constexpr std::uint64_t kTimeBoundUs = std::uint64_t{1} << 53;  // Nanoseconds still fit in 63 bits.

}  // namespace

void Reader::fail(const std::string& what) const {
  throw Damage("in the chunk at byte " + std::to_string(chunks_.offset()) + ", at byte " +
               std::to_string(record_ - chunks_.records().data()) + " of its records: " + what);
}

void Reader::fail_range(const char* what, std::uint64_t value) const {
  fail(std::string(what) + ' ' + std::to_string(value) + " is out of range");
}

std::uint64_t Reader::long_number(std::uint8_t first) {
  std::uint64_t value = first & 0x7F;
  for (unsigned shift = 7; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(*at_++);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail("a number has more than 64 bits");
}

inline Event Reader::whole(Event event) const {
  if (at_ > end_) fail("the record runs past the end of its chunk");
  return event;
}

bool Reader::try_next_chunk() {
  static_cast<void>(whole(Event::kEnd));
  is_exhausted_ = is_exhausted_ || !chunks_.try_advance();
  if (is_exhausted_) return false;
  at_ = chunks_.records().data();
  end_ = at_ + chunks_.records().size();
  return true;
}

inline Block& Reader::touched_block() {
  predictions_.touched_slot += unzigzag(number());
  slot_ = checked("slot", predictions_.touched_slot, slots_.size());
  prefetch_from(slots_, slot_ - kSlotsAhead);
  Block& block = slots_[slot_];
  if (block.id == 0) fail("no block is live in slot " + std::to_string(slot_));
  block_ = &block;
  return block;
}

inline Event Reader::read_allocate(std::uint8_t kind) {
  predictions_.site += unzigzag(number());
  const std::uint64_t site = predictions_.site;
  if (site - 1 >= site_sizes_.size() - 1) fail_range("site", site);
  if ((kind & code::kHasSize) != 0) site_sizes_[site] = number();
  const std::uint64_t size = site_sizes_[site];
  if (size >= kSizeBound) fail_range("size", size);

  predictions_.allocated_slot += 1 + ((kind & code::kHasSlot) != 0 ? unzigzag(number()) : 0);
  slot_ = checked("slot", predictions_.allocated_slot, std::min<std::uint64_t>(slots_.size() + 1, UINT32_MAX));
  if (slot_ == slots_.size()) slots_.push_back({});
  Block& block = slots_[slot_];
  prefetch_from(slots_, slot_ + kSlotsAhead);
  if (block.id != 0) fail("a block is live in slot " + std::to_string(slot_) + " already");

  std::uint64_t& end = predictions_.allocated_end(tables_.sites[site].space, size);
  std::uint64_t address = end;
  if ((kind & code::kHasWordDelta) != 0) address += unzigzag(number()) * 8;
  if ((kind & code::kHasByteDelta) != 0) address += unzigzag(number());
  end = Predictions::end_of(address, size);

  block = {++last_id_, address, size, time_us_, static_cast<std::uint32_t>(site), owner_, thread_, collections_};
  block_ = &block;
  return whole(Event::kAllocate);
}

inline Event Reader::read_free(std::uint8_t cause) {
  free_cause_ = static_cast<FreeCause>(checked("the cause of a free", cause, kFreeCauses));
  Block& block = touched_block();
  freed_ = block;
  block.id = 0;
  block_ = &freed_;
  return whole(Event::kFree);
}

Event Reader::read_move(bool is_partial) {
  Block& block = touched_block();
  block.address = predictions_.moved_end + unzigzag(number());
  predictions_.moved_end = is_partial ? block.address : Predictions::end_of(block.address, block.size);
  bytes_ = is_partial ? number() : block.size;
  if (bytes_ > block.size) fail_range("the length of a move", bytes_);
  return whole(Event::kMove);
}

Event Reader::next() {
  for (;;) {
    while (at_ >= end_) {
      if (!try_next_chunk()) return Event::kEnd;
    }
    record_ = at_;
    const auto kind = static_cast<std::uint8_t>(*at_++);
    if ((kind & 0xF0) == code::kAllocate) return read_allocate(kind);
    if ((kind & 0xF0) == code::kFree) return read_free(kind - code::kFree);
    switch (kind) {
      case code::kTime:
        if (const std::uint64_t step = number(); step < kTimeBoundUs - time_us_) {
          time_us_ += step;
          break;
        }
        fail("the time is out of range");
      case code::kThread:
        thread_ = checked("thread", number(), UINT32_MAX);
        break;
      case code::kOwnerScope:
        owner_ = checked("owner", number(), tables_.owners.size());
        break;
      case code::kMove:
      case code::kPartialMove:
        return read_move(kind == code::kPartialMove);
      case code::kRead:
      case code::kWrite:
        touched_block();
        writes_ = kind == code::kWrite;
        offset_ = number();
        bytes_ = number();
        return whole(Event::kAccess);
      case code::kSetOwner: {
        Block& block = touched_block();
        block.owner = checked("owner", number(), tables_.owners.size());
        return whole(Event::kSetOwner);
      }
      default:
        if (kind < std::to_underlying(Record::kRun)) fail_range("the kind of record", kind);
        if (const Event event = read_sized(static_cast<Record>(kind)); event != Event::kEnd) return event;
    }
  }
}

}  // namespace tally::trace
