#include "base/timer.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>

namespace tally {

class Timer {
 public:
  // Never destroyed, since its thread may outlive `main`.
  static Timer& get() noexcept {
    alignas(Timer) static std::byte storage[sizeof(Timer)];
    static Timer* const timer = new (storage) Timer;
    return *timer;
  }

  bool try_start(PeriodicTask& task, Os& os, std::uint64_t period_ns) noexcept {
    const std::scoped_lock lock(mutex_);
    task.restarted_ = true;
    if (task.retired_ || running_ == &task || task.is_queued_) return true;
    if (!try_have_thread(os)) return false;
    task.period_ns_ = period_ns;
    task.due_ns_ = monotonic_ns() + period_ns;
    enqueue(task);
    changed_.notify_all();
    return true;
  }

  void retire(PeriodicTask& task) noexcept {
    std::unique_lock lock(mutex_);
    task.retired_ = true;
    changed_.wait(lock, [&] { return running_ != &task || is_own_thread(); });
    if (!task.is_queued_) return;
    dequeue(task);
    changed_.notify_all();
  }

  void pause_for_fork() noexcept {
    std::unique_lock lock(mutex_);
    ++forking_;
    changed_.wait(lock, [&] { return running_ == nullptr || is_own_thread(); });
  }

  void lock_for_fork() noexcept { mutex_.lock(); }

  void after_fork_in_parent() noexcept {
    --forking_;
    changed_.notify_all();
    mutex_.unlock();
  }

  void after_fork_in_child() noexcept {
    while (soonest_ != nullptr) dequeue(*soonest_);
    has_thread_ = false;
    forking_ = 0;
    new (&changed_) std::condition_variable;  // The old one counts waiters that are not in this process.
    mutex_.unlock();
  }

 private:
  // A task is mostly due after all the others, or before them.
  void enqueue(PeriodicTask& task) noexcept {
    PeriodicTask* sooner = soonest_ != nullptr && task.due_ns_ < soonest_->due_ns_ ? nullptr : latest_;
    while (sooner != nullptr && sooner->due_ns_ > task.due_ns_) sooner = sooner->sooner_;
    task.sooner_ = sooner;
    task.later_ = std::exchange(link_after(sooner), &task);
    link_before(task.later_) = &task;
    task.is_queued_ = true;
  }

  void dequeue(PeriodicTask& task) noexcept {
    link_after(task.sooner_) = task.later_;
    link_before(task.later_) = task.sooner_;
    task.is_queued_ = false;
  }

  PeriodicTask*& link_after(PeriodicTask* task) noexcept { return task != nullptr ? task->later_ : soonest_; }
  PeriodicTask*& link_before(PeriodicTask* task) noexcept { return task != nullptr ? task->sooner_ : latest_; }

  [[nodiscard]] bool is_own_thread() const noexcept {
    return has_thread_ && pthread_equal(thread_, pthread_self()) != 0;
  }

  bool try_have_thread(Os& os) noexcept {
    const auto run = [](void* timer) -> void* {
      pthread_setname_np(pthread_self(), "tally-timer");
      static_cast<Timer*>(timer)->serve();
      return nullptr;
    };
    if (has_thread_) return true;
    has_thread_ = os.try_start_thread(thread_, run, this);
    if (has_thread_) pthread_detach(thread_);
    return has_thread_;
  }

  void serve() noexcept {
    std::unique_lock lock(mutex_);
    while (soonest_ != nullptr) {
      const std::uint64_t due_ns = soonest_->due_ns_;
      if (const std::uint64_t now = monotonic_ns(); now < due_ns) {
        changed_.wait_for(lock, std::chrono::nanoseconds(due_ns - now));
      } else if (forking_ != 0) {
        changed_.wait(lock);
      } else {
        run_first(lock);
      }
    }
    has_thread_ = false;
  }

  void run_first(std::unique_lock<std::mutex>& lock) noexcept {
    PeriodicTask& task = *soonest_;
    dequeue(task);
    running_ = &task;
    task.restarted_ = false;
    lock.unlock();
    const bool goes_on = task.tick_();
    lock.lock();
    running_ = nullptr;
    changed_.notify_all();
    if (task.retired_ || !(goes_on || task.restarted_)) return;
    task.due_ns_ += ((monotonic_ns() - task.due_ns_) / task.period_ns_ + 1) * task.period_ns_;
    enqueue(task);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  // The ends of the queue, which is without the task that is running.
  PeriodicTask* soonest_ = nullptr;
  PeriodicTask* latest_ = nullptr;
  const PeriodicTask* running_ = nullptr;
  unsigned forking_ = 0;  // Threads that are forking.
  bool has_thread_ = false;
  pthread_t thread_{};
};

bool PeriodicTask::try_start(Os& os, std::uint64_t period_ns) noexcept {
  return Timer::get().try_start(*this, os, period_ns);
}

void PeriodicTask::retire() noexcept { Timer::get().retire(*this); }

void timer_forks::pause() noexcept { Timer::get().pause_for_fork(); }
void timer_forks::lock() noexcept { Timer::get().lock_for_fork(); }
void timer_forks::resume_in_parent() noexcept { Timer::get().after_fork_in_parent(); }
void timer_forks::reset_in_child() noexcept { Timer::get().after_fork_in_child(); }

}  // namespace tally
