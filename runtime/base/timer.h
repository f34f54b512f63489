#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "base/os.h"

namespace tally {

// Work that repeats on the process's one timer thread. That thread exists only while some task is started, and runs
// one task at a time. A forked child has no tasks started. The timer never calls `new` or `delete`: its callers hold
// locks, and a thread's first use of `malloc` takes 64 MiB of address space.
class PeriodicTask {
 public:
  // `tick` throws nothing, and says whether to go on.
  explicit PeriodicTask(std::function<bool()> tick) noexcept : tick_(std::move(tick)) {}
  PeriodicTask(const PeriodicTask&) = delete;
  PeriodicTask& operator=(const PeriodicTask&) = delete;
  ~PeriodicTask() { retire(); }

  // Makes sure that a tick begins within a period from now. Ticks that fall due during an earlier one are skipped.
  // False if there is no thread for it.
  [[nodiscard]] bool try_start(Os& os, std::uint64_t period_ns) noexcept;

  // Waits for a tick that is under way on another thread. No other begins, even if the task is started again.
  void retire() noexcept;

 private:
  friend class Timer;

  const std::function<bool()> tick_;
  // Under the timer's lock.
  std::uint64_t period_ns_ = 0;
  std::uint64_t due_ns_ = 0;
  PeriodicTask* sooner_ = nullptr;
  PeriodicTask* later_ = nullptr;
  bool is_queued_ = false;
  bool restarted_ = false;  // Since its last tick began.
  bool retired_ = false;
};

// The steps of a fork, in their order.
namespace timer_forks {

// Waits for a tick that is under way, and lets no other begin.
void pause() noexcept;
// Once the fork gate is closed: a thread inside it may be starting a task.
void lock() noexcept;
void resume_in_parent() noexcept;
void reset_in_child() noexcept;

}  // namespace timer_forks
}  // namespace tally
