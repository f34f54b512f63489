#pragma once

#include "gc/heap_state.h"
#include "mem/backing.h"
#include "mem/bump_space.h"
#include "mem/code_space.h"

namespace tally {

// The spaces that any thread may use, attached or not, and that the collector knows nothing about.
class NonHeapSpaces final : private MemoryCache {
  void release_cached(std::uint64_t bytes) noexcept override { heap_.release_cached_from_any_thread(bytes); }

  HeapState& heap_;
  Backing backing_{heap_.os, heap_.books, *this};

 public:
  explicit NonHeapSpaces(HeapState& heap) noexcept : heap_(heap) {}

  BumpSpace compiler{backing_, TALLY_SPACE_COMPILER};
  BumpSpace frames{backing_, TALLY_SPACE_FRAMES};
  CodeSpace code{backing_};
};

}  // namespace tally
