#pragma once

#include <tally/mutator.h>
#include <tally/roots.h>

#include <atomic>
#include <cstdint>
#include <thread>

#include "base/race_point.h"
#include "gc/callback.h"
#include "gc/left_roots.h"
#include "gc/remembered_set.h"
#include "gc/stack.h"
#include "mem/hole_allocator.h"
#include "mem/thread_counters.h"

namespace tally {

// One thread's share of a heap. It belongs to that thread while the thread is running, and to the collector while the
// world is stopped. A record outlives its thread: the next one to attach carries on in its regions.
struct alignas(kCacheLineBytes) MutatorState : tally_mutator {
  MutatorState(tally_heap* owner, Metadata& metadata) noexcept : tally_mutator{}, heap(owner), left_roots(metadata) {}

  static MutatorState& of(tally_mutator* base) { return *static_cast<MutatorState*>(base); }

  [[nodiscard]] bool attached() const noexcept { return thread != std::thread::id(); }
  [[nodiscard]] bool is_another_threads() const noexcept { return attached() && thread != std::this_thread::get_id(); }

  // The inline path borrows the first hole of `objects`. This takes it back, up to date.
  void recall_buffer() noexcept {
    if (const Address top = counters.buffer_top()) objects.first_hole().top = top;
  }

  // Follows `recall_buffer`. Relaxed: only this thread, or a collector after a safepoint, acts on the limit.
  void close_buffer() noexcept {
    counters.restart_buffer({});
    limit().store(0, std::memory_order_relaxed);
  }

  // Books `extra`, and lends out the first hole again for at most `most_objects`.
  void lend_buffer(tally_space space, Count extra, std::uint64_t most_objects) noexcept {
    const HoleAllocator::Hole& hole = objects.first_hole();
    counters.restart_buffer(hole.top, space, extra);
    const Address end = most_objects < hole.room() / kWordBytes ? hole.top + most_objects * kWordBytes : hole.end;
    race_point(RacePoint::kRetire);
    const std::uint64_t last = ThreadCounters::cursor_at(end) | Bits::low_mask(TALLY_IMPL_COUNT_BITS);
    unwatched_limit_ = most_objects == UINT64_MAX ? last : UINT64_MAX;
    impl_most_payload = objects.largest_in_first_hole() - sizeof(tally_header);
    if (hole.room() > kMostUnfencedBytes) {
      // Sequentially consistent with `request_stop`: either its zero comes after this store, or its flag is seen here.
      limit().store(last);
    } else {
      // Relaxed: a fence waits for every store that missed the cache, which is too much for each short hole. At worst
      // a stop waits until this hole is used up. Whoever cannot wait calls `World::fence_mutators`.
      limit().store(last, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    if (stop_requested()) limit().store(0, std::memory_order_relaxed);
  }

  // Nobody has lowered the limit, nor wants to see each allocation. Relaxed: `lend_buffer` looks for a stop again.
  [[nodiscard]] bool is_unwatched() noexcept {
    return limit().load(std::memory_order_relaxed) == unwatched_limit_ && !stop_requested();
  }

  // Sends the allocation that would pass `bytes` more to the slow path. Relaxed: a swap that fails has met a zero.
  void shorten_buffer(std::uint64_t bytes) noexcept {
    std::uint64_t now = limit().load(std::memory_order_relaxed);
    const Address top = counters.buffer_top();
    if (bytes >= saturating_sub(ThreadCounters::address_of(now).bits, top.bits)) return;
    limit().compare_exchange_strong(now, ThreadCounters::cursor_at(top + bytes) | Bits::low_mask(TALLY_IMPL_COUNT_BITS),
                                    std::memory_order_relaxed);
  }
  // From any thread: sends the next allocation there.
  void empty_buffer() noexcept { limit().store(0); }

  // From the thread that is stopping the world.
  void request_stop() noexcept {
    stop_flag().store(1);
    race_point(RacePoint::kSafepoint);
    limit().store(0);
  }
  void cancel_stop() noexcept { stop_flag().store(0); }
  [[nodiscard]] bool stop_requested() noexcept { return stop_flag().load() != 0; }

  // With the world stopped: makes its objects walkable, and lets it go on. Relaxed: the safepoint orders these.
  void seal() noexcept {
    recall_buffer();
    objects.seal();
    non_movables.seal();
    stop_flag().store(0, std::memory_order_relaxed);
  }

  // For a thread that is going, or gone. It reads none of that thread's frames. Not during a collection.
  void drop_roots() noexcept {
    impl_roots = nullptr;
    left_roots.clear();
    stack_roots = {};
    stacks.abandon();
  }

  // With the world stopped: lets go of every buffer and region.
  void retire() noexcept {
    seal();
    close_buffer();
    objects.reset();
    non_movables.reset();
    remembered = {};
    reported_bytes = counters.total().bytes;
  }

  tally_heap* const heap;
  ThreadCounters counters{impl_cursor};
  HoleAllocator objects{HoleAllocator::Owner::kMutator};
  HoleAllocator non_movables{HoleAllocator::Owner::kMutator};
  std::uint64_t reported_bytes = 0;      // How much of `counters` the trigger knows about.
  std::uint64_t last_forced_object = 0;  // The allocation at which this thread's last forced collection came.
  RememberedSet::Buffer remembered;
  Callback<tally_roots_fn> stack_roots;
  LeftRoots left_roots;
  std::atomic<bool> left = false;  // Between `tally_leave` and `tally_enter`. Relaxed: a fork reads it as a hint.
  pid_t kernel_id = 0;
  std::thread::id thread;  // Nobody's once detached. Under the world's lock.
  MutatorState* next = nullptr;
  ThreadStacks stacks;

 private:
  static constexpr std::size_t kMostUnfencedBytes = 4 * kKiB;

  std::atomic_ref<std::uint64_t> limit() noexcept { return std::atomic_ref(impl_limit); }
  std::atomic_ref<std::uint32_t> stop_flag() noexcept { return std::atomic_ref(impl_stop_requested); }

  std::uint64_t unwatched_limit_ = UINT64_MAX;  // No limit has that value.
};

}  // namespace tally
