// The child of a fork has one thread, and must find every heap whole. See base/fork_gate.h and gc/world_forks.cpp.

#include "api/fork.h"

#include <pthread.h>

#include "api/heap.h"
#include "api/process.h"
#include "base/fork_gate.h"
#include "base/race_point.h"
#include "base/thread_state.h"
#include "base/timer.h"

void tally_heap::after_fork_in_child() noexcept {
  // A dropped thread may have stored a reference and not yet remembered it.
  if (state.world.after_fork_in_child()) state.remembered.give_up();
  collector.forget_helpers();
  pools.after_fork_in_child();
  non_heap.code.after_fork_in_child();
  service.after_fork_in_child();
  recorder.after_fork_in_child();
  snapshots.after_fork_in_child();
  idle.after_fork_in_child();
}

namespace tally {
namespace {

// Inside a callback, this thread holds locks that others may be waiting for, so nothing can be brought to rest.
constinit thread_local bool forks_in_callback = false;

constinit ThreadWait diverted_threads;  // Of the thread that has closed the gate.

void before_fork() {
  forks_in_callback = fork_gate::is_inside();
  if (forks_in_callback) return;
  timer_forks::pause();
  fork_gate::close();
  process::for_each_heap([](tally_heap& heap) {
    heap.state.world.divert_to_fork_gate();
    heap.pools.reseat_threads();
  });
  race_point(RacePoint::kFork);
  process::for_each_heap([](tally_heap& heap) {
    heap.state.world.add_diverted(diverted_threads);
    heap.pools.add_diverted(diverted_threads);
  });
  diverted_threads.finish();
  process::for_each_heap([](tally_heap& heap) { heap.non_heap.code.before_fork(); });
  timer_forks::lock();
}

void after_fork_in_parent() {
  if (forks_in_callback) return;
  timer_forks::resume_in_parent();
  process::for_each_heap([](tally_heap& heap) {
    heap.non_heap.code.after_fork_in_parent();
    heap.state.world.after_fork_in_parent();
  });
  fork_gate::open_in_parent();
}

void after_fork_in_child() {
  if (forks_in_callback) return;
  timer_forks::reset_in_child();
  process::for_each_heap([](tally_heap& heap) {
    heap.exiting_threads = 0;
    heap.after_fork_in_child();
  });
  fork_gate::open_in_child();
}

}  // namespace

bool try_handle_forks() noexcept { return pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0; }

}  // namespace tally
