#include "gc/weak_table.h"

#include <mutex>

#include "gc/object.h"

namespace tally {
namespace {

bool try_follow(WeakEntry& entry) {
  const Header header = Header::of(entry.object);
  if (!header.has(Header::kForwarded)) return false;
  entry.client->moved(entry, std::exchange(entry.object, header.copy()));
  return true;
}

bool is_marked(Address object) {
  // Relaxed: the tracers have been joined.
  if (is_humongous(object)) return Humongous::of(object).marked.load(std::memory_order_relaxed);
  return chunk_marks(object).test(chunk_bit(object));
}

void drop(TwoWayList<WeakEntry>& generation, WeakEntry& entry) {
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

void WeakTable::sweep(bool full) noexcept {
  if (full) {
    old_.for_each([&](WeakEntry& entry) {
      if (!is_marked(entry.object)) drop(old_, entry);
    });
  }
  young_.for_each([&](WeakEntry& entry) {
    if (!try_follow(entry) && !is_marked(entry.object)) return drop(young_, entry);
    young_.remove(entry);
    old_.push_front(entry);
  });
}

void WeakTable::follow_moves() noexcept { old_.for_each(try_follow); }

void WeakTable::drop_all(const WeakClient& client) noexcept {
  for (TwoWayList<WeakEntry>* generation : {&young_, &old_}) {
    generation->for_each([&](WeakEntry& entry) {
      if (entry.client == &client) drop(*generation, entry);
    });
  }
}

}  // namespace tally
