#pragma once

#include <atomic>
#include <cstdint>

#include "gc/heap_pass.h"

namespace tally {

// Closes short holes after a full collection, by sliding the objects of each chunk down into the fewest regions. They
// keep their order. It needs no room, and every thread takes part.
//
// An object's new address follows from the marks and a table, so one pass both moves objects and updates slots. But a
// new address looks like an old one, so no slot may be updated twice, which roots and callbacks cannot promise. The
// regions that those refer to are anchored, and stay as they are.
class Slider final : private HeapPass {
 public:
  Slider(HeapState& heap, Helpers& helpers) noexcept : HeapPass(heap, helpers) {}

  // What a slide would do.
  struct Prospect {
    std::uint64_t holes = 0;
    std::uint64_t hole_bytes = 0;
    std::uint64_t live_bytes = 0;
  };

  // Both take the regions whose holes are no longer than `longest_mean_hole`.
  [[nodiscard]] Prospect survey(std::size_t longest_mean_hole) const noexcept;
  // Follows `WeakTable::anchor_watched_objects`. Gives what has moved.
  Count run(std::size_t longest_mean_hole) noexcept;

 private:
  void visit_chunk(RegionChunk& chunk) noexcept override;
  void visit_slice(Address object, Bits::Run words, const Layout& layout) noexcept override;

  // Relaxed: dismissing the helpers publishes them.
  std::atomic<std::uint64_t> moved_bytes_ = 0, moved_objects_ = 0;
};

}  // namespace tally
