#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "trace/encoder.h"
#include "trace/messages.h"
#include "trace/slot_picker.h"

namespace tally::trace {

struct LiveBlock {
  [[nodiscard]] BlockKey key() const { return {address, realm}; }

  std::uint64_t address = 0;
  std::uint32_t realm = 0;
  Encoder::Slot next = 0;  // In its bucket.
  std::uint64_t id = 0;    // Zero in a free slot.
  std::uint64_t size = 0;
  std::uint32_t site = 0, owner = 0;
  // Its history.
  std::uint64_t first_address = 0, born_us = 0, last_access_us = 0;
  std::uint32_t thread = 0, born_step = 0, collections_before = 0, moves = 0;
  std::uint64_t accesses = 0;
};

// The traced blocks that are live, by slot and by key. The writer's alone.
//
// Frees and moves name a block's start, which a hash finds. An index by address, which costs several times as much to
// keep, is built by the first question about an address inside a block.
class LiveTable {
 public:
  using Slot = Encoder::Slot;
  static constexpr Slot kNone = UINT32_MAX;

  [[nodiscard]] LiveBlock& operator[](Slot slot) { return blocks_[slot]; }
  [[nodiscard]] std::span<const LiveBlock> slots() const { return blocks_; }

  [[nodiscard]] Slot find(BlockKey key) const {
    Slot slot = buckets_[bucket_of(key.address)];
    while (slot != kNone && blocks_[slot].key() != key) slot = blocks_[slot].next;
    return slot;
  }

  // In these, no other block has the key.
  [[nodiscard]] Slot add(const LiveBlock& block);
  void move(Slot slot, std::uint64_t address);
  void remove(Slot slot);

  // The blocks of one realm that overlap [start, end), or that are empty and lie in it. Good until the next call.
  [[nodiscard]] std::span<const Slot> overlapping(std::uint32_t realm, std::uint64_t start, std::uint64_t end);

 private:
  // Neighbours get neighbouring buckets, so that a large table is read much in the order that the heap is.
  [[nodiscard]] std::size_t bucket_of(std::uint64_t address) const {
    return (((address >> 12) * 0x9E3779B97F4A7C15 >> 32) + (address >> 4)) & (buckets_.size() - 1);
  }
  void link(Slot slot);
  void unlink(Slot slot);
  void rehash();

  std::vector<LiveBlock> blocks_;
  std::vector<Slot> buckets_ = std::vector<Slot>(1024, kNone);
  SlotPicker picker_;
  std::optional<std::map<std::pair<std::uint32_t, std::uint64_t>, Slot>> by_address_;
  std::vector<Slot> found_;
};

}  // namespace tally::trace
