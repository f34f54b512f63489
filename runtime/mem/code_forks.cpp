#include "mem/code_forks.h"

#include <pthread.h>

#include <mutex>

namespace tally::code_forks {
namespace {

// It has no destructor to run, since threads may outlive `main`.
constinit struct Watched {
  std::mutex mutex;
  TwoWayList<CodeSpace> spaces;
} watched;

void before_fork() {
  watched.mutex.lock();
  watched.spaces.for_each([](CodeSpace& space) { space.before_fork(); });
}

template <void (CodeSpace::*kAfter)() noexcept>
void after_fork() {
  watched.spaces.for_each([](CodeSpace& space) { (space.*kAfter)(); });
  watched.mutex.unlock();
}

}  // namespace

// Acquire and release: a thread that skips the lock maps its chunk after the space was listed.
bool try_watch(CodeSpace& space) noexcept {
  if (space.is_watched.load(std::memory_order_acquire)) return true;
  static const bool has_handlers = pthread_atfork(before_fork, after_fork<&CodeSpace::after_fork_in_parent>,
                                                  after_fork<&CodeSpace::after_fork_in_child>) == 0;
  if (!has_handlers) return false;
  const std::scoped_lock lock(watched.mutex);
  if (!space.is_watched.load(std::memory_order_relaxed)) watched.spaces.push_front(space);
  space.is_watched.store(true, std::memory_order_release);
  return true;
}

void forget(CodeSpace& space) noexcept {
  if (!space.is_watched.exchange(false)) return;
  const std::scoped_lock lock(watched.mutex);
  watched.spaces.remove(space);
}

}  // namespace tally::code_forks
