#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "gc/heap_state.h"
#include "snapshot/object_index.h"

namespace tally::snapshot {

// What objects keep alive without a field that says so, sorted by the holder's address.
struct SideEdges {
  struct Tied {
    Address owner;
    std::uint64_t bytes;
    std::uint32_t owner_id = 0;  // For the writer to note.
  };

  // Throws bad_alloc.
  SideEdges(HeapState& heap, const ObjectIndex& index);

  // Of an object with a weak field. Null if it is too short to have one.
  [[nodiscard]] Address key_of(Address object) const noexcept;

  const Layout* const layouts;
  const Decoder decoder;
  std::deque<Address> ephemerons;      // Held by their keys. A deque, since it may be long and never has to double.
  std::vector<const RootSet*> stacks;  // Parked, and with an owner.
  std::deque<Tied> tied;               // External bytes: one entry for each owner.
};

}  // namespace tally::snapshot
