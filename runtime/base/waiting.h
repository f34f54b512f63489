#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <ctime>
#include <mutex>

#include "base/fork_gate.h"

namespace tally {

inline void spin_pause() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

// For sections of well under a microsecond. It costs one locked instruction, where a mutex that can wake a sleeper
// costs two: so the rare waiter that outlasts its spinning naps, and looks again.
class SpinningMutex {
 public:
  // Acquire and release: they hand over what the lock guards.
  void lock() noexcept {
    if (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_contended();
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void lock_contended() noexcept {
    constexpr int kSpins = 200;
    constexpr timespec kNap{.tv_sec = 0, .tv_nsec = 20'000};
    for (int spins = 0; locked_.load(std::memory_order_relaxed) || locked_.exchange(true, std::memory_order_acquire);) {
      if (++spins < kSpins) {
        spin_pause();
      } else {
        spins = 0;
        syscall(SYS_nanosleep, &kNap, nullptr);  // The C library's is a point at which a thread can be cancelled.
      }
    }
  }

  std::atomic<bool> locked_ = false;
};

using BriefMutex = ForkSafe<SpinningMutex>;

// Waits for a condition on atomics: spins first, then sleeps. The condition must be read, and made true before
// `wake_all`, with sequentially consistent operations: then either the sleeper sees the change or the waker sees it.
class Waiter {
 public:
  // Some 50 microseconds: longer than most young pauses, and than it takes to put a thread to sleep and wake it.
  static constexpr int kSpins = 2000;

  template <class Condition>
  void wait_until(int spins, Condition holds) noexcept {
    for (int i = 0; i <= spins; ++i) {
      if (holds()) return;
      spin_pause();
    }
    std::unique_lock lock(mutex_);
    sleepers_.fetch_add(1);
    changed_.wait(lock, holds);
    sleepers_.fetch_sub(1);
  }

  void wake_all() noexcept {
    if (sleepers_.load() == 0) return;
    {
      std::scoped_lock past_any_sleepers_last_test(mutex_);
    }
    changed_.notify_all();
  }

 private:
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace tally
