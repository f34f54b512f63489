#pragma once

#include "gc/heap_state.h"
#include "mem/block_pool.h"

namespace tally {

// A heap's `manual` and `internal` spaces. Their labels are its types.
class Pools final : PoolOwner {
 public:
  explicit Pools(HeapState& heap) noexcept
      : heap_(heap),
        manual_(TALLY_SPACE_MANUAL, heap.os, heap.books, *this, heap.config.verify),
        internal_(TALLY_SPACE_INTERNAL, heap.os, heap.books, *this, heap.config.verify) {}

  // Null for any other space.
  [[nodiscard]] BlockPool* find(tally_space space) noexcept {
    if (space == TALLY_SPACE_MANUAL) return &manual_;
    return space == TALLY_SPACE_INTERNAL ? &internal_ : nullptr;
  }

  void trim_this_thread() noexcept {
    for (BlockPool* pool : {&manual_, &internal_}) pool->trim_this_thread();
  }
  void reseat_threads() noexcept {
    for (BlockPool* pool : {&manual_, &internal_}) pool->reseat_threads();
  }
  void add_diverted(ThreadWait& wait) noexcept {
    for (const BlockPool* pool : {&manual_, &internal_}) pool->add_diverted(wait);
  }
  void after_fork_in_child() noexcept {
    for (BlockPool* pool : {&manual_, &internal_}) pool->after_fork_in_child();
  }

 private:
  [[nodiscard]] tally_type label_count() const noexcept override { return heap_.types.count(); }
  [[nodiscard]] const char* label_name(tally_type label) const noexcept override {
    return heap_.types.stats(label).name;
  }
  void release_cached(std::uint64_t bytes) noexcept override { heap_.release_cached_from_any_thread(bytes); }

  HeapState& heap_;
  BlockPool manual_, internal_;
};

}  // namespace tally
