#include "gc/weak_table.h"

#include <mutex>

#include "gc/object.h"
#include "gc/survivors.h"

namespace tally {
namespace {

void note_move(WeakEntry& entry, Address to) { entry.client->moved(entry, std::exchange(entry.object, to)); }

void drop_entry(TwoWayList<WeakEntry>& generation, WeakEntry& entry) {
  generation.remove(entry);
  entry.client->died(entry);
}

}  // namespace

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
    if (const Address now = survivors.follow(entry.object); now != entry.object) note_move(entry, now);
    young_.remove(entry);
    old_.push_front(entry);
  });
}

void WeakTable::follow_moves() noexcept {
  old_.for_each([](WeakEntry& entry) {
    const Header header = Header::of(entry.object);
    if (header.has(Header::kForwarded)) note_move(entry, header.copy());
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
