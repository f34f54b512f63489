#pragma once

#include <tally/store.h>

#include "gc/heap_state.h"
#include "gc/layout.h"

namespace tally {

inline bool is_young(HeapState& heap, MutatorState& self, Address target) noexcept {
  if (!target || !tally_impl_may_be_young(&self, target.bits)) return false;
  const ChunkKind kind = chunk_kind(self.impl_chunks, target);
  if (kind == ChunkKind::kRegions) return false;
  if (kind == ChunkKind::kOutside) [[unlikely]] {
    self.impl_chunks = heap.spaces.chunk_map().view();  // The mutator's copy may have been outgrown.
    if (heap.spaces.chunk_map().kind_of(target) == ChunkKind::kOutside) return false;
  }
  return !has_flag(target, Header::kOld);
}

// The barrier for `count` slots that were written together.
inline void remember_range(HeapState& heap, MutatorState& self, Address object, tally_word* slots, std::size_t count,
                           bool encoded) noexcept {
  if (!has_flag(object, Header::kOld)) return;
  const auto remember = [&](Edge edge) {
    if (is_young(heap, self, edge.target))
      heap.remembered.remember(self.remembered, object, Address::of(edge.slot) + (encoded ? 1 : 0));
  };
  visit_slots(slots, count, encoded, self.impl_decoder, remember);
}

}  // namespace tally
