#pragma once

#include "base/address.h"
#include "base/two_way_list.h"
#include "base/waiting.h"

namespace tally {

class ChunkMap;
class Survivors;
class WeakClient;

// Follows an object without keeping it alive. A client embeds it in a record of its own.
struct WeakEntry {
  Address object{};
  WeakClient* client = nullptr;
  WeakEntry* previous = nullptr;
  WeakEntry* next = nullptr;

  void move_to(Address now) noexcept;
};

// Hears, with the world stopped, what became of its entries' objects. It must not change the table then.
class WeakClient {
 public:
  virtual void moved(WeakEntry& /*entry*/, Address /*from*/) noexcept {}
  // True if it must never hear of a move to where another of its objects has yet to move from.
  [[nodiscard]] virtual bool keys_by_address() const noexcept { return false; }
  // The entry has left the table.
  virtual void died(WeakEntry& entry) noexcept = 0;

 protected:
  ~WeakClient() = default;
};

// The weak side table. An entry is listed with its object's generation, so a young collection visits none of the
// old ones. It owns nothing and never allocates.
class WeakTable {
 public:
  // For running mutators.
  void add(WeakEntry& entry) noexcept;
  void remove(WeakEntry& entry) noexcept;

  // After tracing, and before the sweep lets go of what is dead. Every survivor is old from then on.
  void sweep(const Survivors& survivors) noexcept;
  // When a full collection has moved objects. `follow` gives an object's new address.
  template <class Follow>
  void follow_moves(Follow follow) noexcept {
    old_.for_each([&](WeakEntry& entry) { entry.move_to(follow(entry.object)); });
  }
  // Before a slide.
  void anchor_watched_objects(const ChunkMap& chunk_map) const noexcept;
  // For the VM's end: reports the death of each of this client's entries. The client must not call the table then.
  void drop_all(const WeakClient& client) noexcept;

  template <class Visit>
  void for_each(Visit visit) const {
    young_.for_each(visit);
    old_.for_each(visit);
  }

 private:
  [[nodiscard]] TwoWayList<WeakEntry>& generation_of(const WeakEntry& entry) noexcept;

  BriefMutex mutex_;
  TwoWayList<WeakEntry> young_, old_;
};

}  // namespace tally
