#include "api/process.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <thread>

namespace tally::process {
namespace {

// It has no destructor to run, since threads may outlive `main`.
constinit struct Process {
  std::mutex mutex;
  LinkedList<tally_heap> heaps;
  pthread_key_t thread_key{};
  bool has_thread_key = false;
  bool has_exit_handler = false;
} process;

void write_reports() {
  const std::scoped_lock lock(process.mutex);
  for (tally_heap& heap : process.heaps) heap.service.finish();
}

// Keeps the heap from being destroyed until `exiting_threads` falls again.
Mutator* pin_next_mutator() {
  const std::scoped_lock lock(process.mutex);
  for (tally_heap& heap : process.heaps) {
    if (Mutator* mutator = heap.state.world.mutator_of_this_thread()) {
      ++heap.exiting_threads;
      return mutator;
    }
  }
  return nullptr;
}

void detach_exiting_thread(void* /*unused*/) {
  while (Mutator* mutator = pin_next_mutator()) {
    tally_heap& heap = *mutator->heap;
    heap.detach(*mutator);  // May wait for a collection, so it runs without the lock.
    const std::scoped_lock lock(process.mutex);
    --heap.exiting_threads;
  }
}

}  // namespace

bool try_add_heap(tally_heap& heap) noexcept {
  const std::scoped_lock lock(process.mutex);
  if (!process.has_thread_key)
    process.has_thread_key = pthread_key_create(&process.thread_key, detach_exiting_thread) == 0;
  if (!process.has_exit_handler) process.has_exit_handler = std::atexit(write_reports) == 0;
  if (!process.has_thread_key || !process.has_exit_handler) return false;
  process.heaps.push_back(heap);
  return true;
}

void remove_heap(tally_heap& heap) noexcept {
  std::unique_lock lock(process.mutex);
  process.heaps.pop_first(SIZE_MAX, [&](const tally_heap& listed) { return &listed == &heap; });
  while (heap.exiting_threads != 0) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
}

// Any value but null makes the key's destructor run.
bool try_watch_this_thread() noexcept { return pthread_setspecific(process.thread_key, &process) == 0; }

}  // namespace tally::process
