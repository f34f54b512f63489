#pragma once

#include <tally/alloc.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "base/linked_list.h"
#include "base/waiting.h"
#include "mem/humongous.h"
#include "mem/region.h"

namespace tally {

// The tracers' common work list. It needs no memory of its own, whatever the shape of the heap: a small object is
// *pending* when the logged bit of its header is set and its region is listed here, and a humongous one is listed
// itself and handed out in slices. It takes what overflows a tracer's stack, and what a busy tracer gives to idle ones.
//
// The logged bits serve the remembered set too, which therefore must be cleared before the first `take`.
class SharedWork {
 public:
  // The most slots that one object or slice makes a tracer visit at a time.
  static constexpr std::size_t kSliceWords = TALLY_MAX_SMALL_SIZE / kWordBytes;

  // A region with pending objects, or a slice.
  struct Task {
    Region* region = nullptr;
    Humongous* humongous = nullptr;
    Bits::Run words{};
  };

  // The calling thread is the only active tracer.
  void begin() noexcept;

  // `concurrent` is false only for a tracer that is alone.
  void add(std::span<const Address> objects, bool concurrent) noexcept;
  // The first `words` of it are to be scanned.
  void add(Humongous& humongous, std::size_t words) noexcept;

  // Waits for a task. Nothing once every tracer is waiting: the trace is then over.
  [[nodiscard]] std::optional<Task> take() noexcept;
  // The same, for a helper that has not been active yet.
  [[nodiscard]] std::optional<Task> take_first() noexcept;
  // Moves the pending objects of a task's region to `out`, and gives their number. Any that do not fit stay pending.
  std::size_t collect(Region& region, std::span<Address> out) noexcept;

  // Some tracer has nothing to do. Relaxed: only a hint.
  [[nodiscard]] bool hungry() const noexcept { return status_.load(std::memory_order_relaxed).hungry; }
  // The caller is the only active tracer, and no other can become active until it adds something.
  // Acquire: pairs with the store in `publish`, and so receives the marks of those that went idle.
  [[nodiscard]] bool alone() const noexcept { return status_.load(std::memory_order_acquire).alone; }

 private:
  struct alignas(4) Status {
    bool has_tasks, alone, hungry, over;
  };

  std::optional<Task> wait_for_task(std::unique_lock<BriefMutex>& lock) noexcept;
  Task pop_task() noexcept;
  void publish() noexcept;

  alignas(kCacheLineBytes) std::atomic<Status> status_{};
  alignas(kCacheLineBytes) BriefMutex mutex_;
  LinkedList<Region, &Region::next_pending> regions_;
  LinkedList<Humongous, &Humongous::next_pending> humongous_;
  unsigned active_ = 0;
  unsigned idle_ = 0;
  Waiter waiter_;
};

}  // namespace tally
