#include "api/process.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "api/fork.h"
#include "base/fork_gate.h"

namespace tally::process {
namespace {

// It has no destructor to run, since threads may outlive `main`.
constinit struct Process {
  Mutex mutex;
  LinkedList<tally_heap> heaps;
  pthread_key_t thread_key{};
  bool has_thread_key = false;
  bool has_exit_handler = false;
  bool has_fork_handlers = false;
} process;

constinit thread_local bool is_exiting = false;

void write_reports() {
  for_each_heap([](tally_heap& heap) {
    heap.idle.stop();
    heap.recorder.finish();
    heap.service.finish();
    heap.snapshots.write_at_exit();
  });
}

// `visit` may wait for a collection, so it runs without the lock. `exiting_threads` keeps its heap from being
// destroyed.
void for_each_own_mutator(void (*visit)(MutatorState&)) {
  std::unique_lock lock(process.mutex);
  for (tally_heap& heap : process.heaps) {
    MutatorState* mutator = heap.state.world.mutator_of_this_thread();
    if (mutator == nullptr) continue;
    ++heap.exiting_threads;
    lock.unlock();
    visit(*mutator);
    lock.lock();
    --heap.exiting_threads;
  }
}

// The thread's frames are gone, but destructors of the VM's keys may still use its mutator. Setting the key again
// brings a second call, after those.
void detach_exiting_thread(void* /*unused*/) {
  if (!std::exchange(is_exiting, true) && try_watch_this_thread()) {
    for_each_own_mutator([](MutatorState& self) { self.heap->state.world.drop_frames(self); });
  } else {
    for_each_own_mutator([](MutatorState& self) { self.heap->detach(self); });
  }
}

}  // namespace

bool try_add_heap(tally_heap& heap) noexcept {
  const std::scoped_lock lock(process.mutex);
  if (!process.has_thread_key)
    process.has_thread_key = pthread_key_create(&process.thread_key, detach_exiting_thread) == 0;
  if (!process.has_exit_handler) process.has_exit_handler = std::atexit(write_reports) == 0;
  if (!process.has_fork_handlers) process.has_fork_handlers = try_handle_forks();
  if (!process.has_thread_key || !process.has_exit_handler || !process.has_fork_handlers) return false;
  process.heaps.push_back(heap);
  return true;
}

void remove_heap(tally_heap& heap) noexcept {
  std::unique_lock lock(process.mutex);
  while (heap.exiting_threads != 0) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  process.heaps.pop_first(SIZE_MAX, [&](const tally_heap& listed) { return &listed == &heap; });
}

void for_each_heap(void (*visit)(tally_heap&)) noexcept {
  const std::scoped_lock lock(process.mutex);
  for (tally_heap& heap : process.heaps) visit(heap);
}

bool is_thread_exiting() noexcept { return is_exiting; }

// Any value but null makes the key's destructor run.
bool try_watch_this_thread() noexcept { return pthread_setspecific(process.thread_key, &process) == 0; }

}  // namespace tally::process
