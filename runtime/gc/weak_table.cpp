#include "gc/weak_table.h"

#include <mutex>

#include "gc/object.h"
#include "gc/survivors.h"

namespace tally {
namespace {

void drop_entry(TwoWayList<WeakEntry>& generation, WeakEntry& entry) {
  generation.remove(entry);
  entry.client->died(entry);
}

}  // namespace

void WeakEntry::move_to(Address now) noexcept {
  if (now != object) client->moved(*this, std::exchange(object, now));
}

TwoWayList<WeakEntry>& WeakTable::generation_of(const WeakEntry& entry) noexcept {
  return has_flag(entry.object, Header::kOld) ? old_ : young_;
}

void WeakTable::add(WeakEntry& entry) noexcept {
  const std::scoped_lock lock(mutex_);
  generation_of(entry).push_front(entry);
}

void WeakTable::remove(WeakEntry& entry) noexcept {
  const std::scoped_lock lock(mutex_);
  generation_of(entry).remove(entry);
}

void WeakTable::sweep(const Survivors& survivors) noexcept {
  if (!survivors.young()) {
    old_.for_each([&](WeakEntry& entry) {
      if (!survivors.has(entry.object)) drop_entry(old_, entry);
    });
  }
  young_.for_each([&](WeakEntry& entry) {
    if (!survivors.has(entry.object)) return drop_entry(young_, entry);
    entry.move_to(survivors.follow(entry.object));
    young_.remove(entry);
    old_.push_front(entry);
  });
}

void WeakTable::anchor_watched_objects(const ChunkMap& chunk_map) const noexcept {
  old_.for_each([&](const WeakEntry& entry) {
    if (entry.client->keys_by_address()) anchor_region(chunk_map.current_view(), entry.object);
  });
}

void WeakTable::drop_all(const WeakClient& client) noexcept {
  const std::scoped_lock lock(mutex_);
  for (TwoWayList<WeakEntry>* generation : {&young_, &old_}) {
    generation->for_each([&](WeakEntry& entry) {
      if (entry.client == &client) drop_entry(*generation, entry);
    });
  }
}

}  // namespace tally
