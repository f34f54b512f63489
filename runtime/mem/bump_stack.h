#pragma once

#include <tally/bump.h>

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/fork_gate.h"
#include "base/linked_list.h"
#include "base/sequence_lock.h"
#include "mem/backing.h"
#include "mem/books.h"

namespace tally {

class BumpSpace;

// An arena or a frame stack: a stack of segments, of which the inline paths of bump.h see only the top one.
// One thread at a time changes it, and any may read its counts.
class alignas(kCacheLineBytes) BumpStack {
 public:
  explicit BumpStack(BumpSpace& space) noexcept : space_(&space) {}
  BumpStack(const BumpStack&) = delete;
  BumpStack& operator=(const BumpStack&) = delete;

  static BumpStack& of(const tally_impl_bump* words) { return *Address::of(words).as<BumpStack>(); }
  [[nodiscard]] Address handle() const noexcept { return Address::of(&words_); }
  [[nodiscard]] BumpSpace& space() const noexcept { return *space_; }

  [[nodiscard]] std::uint64_t depth() const noexcept { return (below_.get() + in_open_segment()).objects; }
  [[nodiscard]] std::uint64_t max_depth() const noexcept { return max_depth_; }
  // While it has no segment.
  void set_max_depth(std::uint64_t depth) noexcept { max_depth_ = depth; }

  struct Placed {
    Address block, start;  // Any padding lies between the two,
    std::size_t bytes;     // and counts.
  };

  // Below the depth limit. `size` and `alignment` are no more than the heap's limit. Null when there is no room.
  [[nodiscard]] Placed try_allocate(std::size_t size, std::size_t alignment) noexcept;
  void pop(Address block) noexcept;
  // Zero is the mark of an empty stack.
  void rewind(std::uint64_t mark) noexcept;
  // Frees every block and gives all memory back. The totals stay.
  void release() noexcept;

  // From any thread.
  void free_spares() noexcept;
  // While its space is watched: the books' watcher will hear of this block's free. False when out of memory.
  [[nodiscard]] bool try_watch_newest(Address start) noexcept;
  // From any thread: sends its next allocation to the slow path.
  void divert() noexcept { divert_inline_path(words_.impl_limit, 0); }

  // From any thread. The peak is this stack's alone.
  [[nodiscard]] CountSource::Reading read() const noexcept;

  // For the space's lists.
  struct Links {
    BumpStack* older = nullptr;
    BumpStack* next_idle = nullptr;
  };
  [[nodiscard]] Links& links() noexcept { return links_; }

 private:
  // Lies before its blocks, so the end of one segment is never the start of another.
  struct alignas(kCacheLineBytes) Segment {
    Segment* next;
    std::size_t bytes;
    std::uint64_t top;  // A word as in bump.h. Out of date while the inline paths are at work in this segment.
    Address limit;

    [[nodiscard]] Address start() const { return Address::of(this) + sizeof(Segment); }
    [[nodiscard]] Address end() const { return Address::of(this) + bytes; }
    [[nodiscard]] Count used() const noexcept;
    [[nodiscard]] bool is_oversized() const noexcept;
  };

  [[nodiscard]] Count in_open_segment() const noexcept;
  [[nodiscard]] CountSource::Reading look() const noexcept;
  void save_top() noexcept;
  void publish(Count allocated, Count freed, Count below) noexcept;
  void set_limit(std::uint64_t limit) noexcept;
  [[nodiscard]] Segment* try_take_segment(std::size_t room) noexcept;
  [[nodiscard]] Segment& segment_holding(Address address) noexcept;
  void lower_to(const Segment* segment, std::uint64_t top) noexcept;
  [[nodiscard]] Segment* try_take_spare(std::size_t bytes) noexcept;
  void keep_spare(Segment& segment) noexcept;
  void free_spare() noexcept;
  void free_segment(Segment& segment) noexcept;

  tally_impl_bump words_{};  // First: the handle that the VM holds.
  BumpSpace* space_;
  std::uint64_t max_depth_ = 0;

  SequenceLock lock_;
  SequencedValue start_;  // Of the open segment, as a word.
  SequencedCount below_;  // The blocks in the other segments.
  SequencedCount freed_;  // Less what `impl_out` holds.
  SequencedValue peak_;   // Up to the last `publish`.

  LinkedList<Segment> segments_;  // The open one first.
  Mutex spares_mutex_;
  LinkedList<Segment> spares_;
  std::size_t spare_bytes_ = 0;
  struct Watched {
    Address start;
    std::uint64_t depth;
  };
  std::vector<Watched> watched_;  // Oldest first.
  Links links_;
};

}  // namespace tally
