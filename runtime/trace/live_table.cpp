#include "trace/live_table.h"

#include <utility>

namespace tally::trace {

inline void LiveTable::link(Slot slot) {
  LiveBlock& block = blocks_[slot];
  block.next = std::exchange(buckets_[bucket_of(block.address)], slot);
  if (by_address_) [[unlikely]]
    by_address_->try_emplace({block.realm, block.address}, slot);
}

inline void LiveTable::unlink(Slot slot) {
  const LiveBlock& block = blocks_[slot];
  Slot* link = &buckets_[bucket_of(block.address)];
  while (*link != slot) link = &blocks_[*link].next;
  *link = block.next;
  if (by_address_) [[unlikely]]
    by_address_->erase({block.realm, block.address});
}

void LiveTable::rehash() {
  buckets_.assign(2 * buckets_.size(), kNone);
  for (Slot slot = 0; slot < blocks_.size(); ++slot) {
    if (blocks_[slot].id != 0) link(slot);
  }
}

LiveTable::Slot LiveTable::add(const LiveBlock& block) {
  const Slot slot = picker_.take();
  if (slot == blocks_.size()) {
    if (blocks_.size() == buckets_.size() / 2) rehash();
    blocks_.push_back(block);
  } else {
    blocks_[slot] = block;
    prefetch_from(blocks_, slot + kSlotsAhead);
  }
  link(slot);
  return slot;
}

void LiveTable::move(Slot slot, std::uint64_t address) {
  unlink(slot);
  blocks_[slot].address = address;
  link(slot);
}

void LiveTable::remove(Slot slot) {
  unlink(slot);
  blocks_[slot].id = 0;
  prefetch_from(blocks_, slot - kSlotsAhead);
  picker_.give_back(slot);
}

std::span<const LiveTable::Slot> LiveTable::overlapping(std::uint32_t realm, std::uint64_t start, std::uint64_t end) {
  if (!by_address_) {
    by_address_.emplace();
    for (Slot slot = 0; slot < blocks_.size(); ++slot) {
      if (blocks_[slot].id != 0) by_address_->try_emplace({blocks_[slot].realm, blocks_[slot].address}, slot);
    }
  }
  found_.clear();
  auto at = by_address_->lower_bound({realm, start});
  if (at != by_address_->begin()) {
    const Slot below = std::prev(at)->second;
    if (blocks_[below].realm == realm && start - blocks_[below].address < blocks_[below].size) found_.push_back(below);
  }
  for (; at != by_address_->end() && at->first < std::pair(realm, end); ++at) found_.push_back(at->second);
  return found_;
}

}  // namespace tally::trace
