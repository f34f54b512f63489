#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>

#include "base/timer.h"
#include "mem/books.h"

struct tally_heap;

namespace tally {

// Gives a heap's memory back once it has gone quiet. It ticks only from the VM's last sign of life until it has done
// so.
class IdleTrimmer {
 public:
  IdleTrimmer(tally_heap& heap, const Books& books, bool enabled) noexcept
      : heap_(heap), books_(books), enabled_(enabled), ticking_(!enabled) {}

  // After the VM has allocated, collected or left. Sequentially consistent with the safepoints: either a last tick
  // finds that the mutator has left, or the mutator finds that the ticks have ended.
  void note_activity() noexcept {
    if (!ticking_.load() && books_.committed() >= kLeastCommittedBytes) [[unlikely]]
      start();
  }

  // After a mutator has left. Here the VM's callbacks may run, so this is where a heap that has some is collected.
  void note_leave() noexcept {
    if (is_collection_owed_.load(std::memory_order_relaxed)) [[unlikely]]
      collect_what_is_owed();
    note_activity();
  }

  // Call before the VM's callback is in place, or with the caller running in the heap.
  void note_callback() noexcept { has_callbacks_.store(true); }
  void allow_callbacks() noexcept;

  // Waits for a tick that is under way. There is none afterwards.
  void stop() noexcept { task_.retire(); }
  void after_fork_in_child() noexcept { ticking_.store(!enabled_); }

 private:
  // Less is not worth a thread.
  static constexpr std::uint64_t kLeastCommittedBytes = 8 * kMiB;

  void start() noexcept;
  bool tick() noexcept;
  [[nodiscard]] bool timer_may_collect() const noexcept;
  [[nodiscard]] bool is_collection_due() noexcept;
  void collect_what_is_owed() noexcept;
  void collect(const std::function<bool()>& is_allowed) noexcept;

  tally_heap& heap_;
  const Books& books_;
  const bool enabled_;
  std::atomic<bool> ticking_;
  std::atomic<std::uint64_t> retry_at_ns_ = 0;
  std::atomic<bool> has_callbacks_ = false, allows_callbacks_ = false;

  std::uint64_t allocated_bytes_ = 0;  // At the last tick. The timer thread's.
  // These only time the next collection, so a race between the timer and a mutator makes one early or late.
  std::atomic<bool> is_collection_owed_ = false;
  std::atomic<std::uint64_t> committed_after_ = 0;  // The last collection.
  std::atomic<unsigned> quiet_ticks_ = 0, ticks_to_wait_ = 1;

  PeriodicTask task_{[this] { return tick(); }};
};

}  // namespace tally
