#include "base/fork_gate.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "base/address.h"
#include "base/race_point.h"

namespace tally::fork_gate {
namespace {

// A thread that is inside holds a lane: a cache line that no other heap's threads contend for, and that it can leave
// with a plain store. If its lane is taken, it joins the crowd.
struct alignas(kCacheLineBytes) Lane {
  std::atomic<bool> taken = false;
};

// Entering and closing are sequentially consistent: either the entrant sees the gate closed or the fork sees it.
constinit std::array<Lane, 64> lanes;
constinit std::atomic<unsigned> crowd = 0;
constinit std::atomic<bool> closed = false;
constinit std::atomic<unsigned> lanes_given = 0;  // Relaxed: only a number.
constinit std::mutex door;                        // Held while the gate is closed. Entrants sleep on it.

constinit thread_local struct {
  unsigned depth = 0;
  bool in_crowd = false;
  Lane* lane = nullptr;
} self;

void step_in() {
  self.in_crowd = self.lane->taken.exchange(true);
  race_point(RacePoint::kFork);
  if (self.in_crowd) crowd.fetch_add(1);
}

void step_out() {
  if (self.in_crowd) {
    crowd.fetch_sub(1);
  } else {
    self.lane->taken.store(false, std::memory_order_release);  // Release: the fork sees all that was done inside.
  }
}

bool try_drain() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 20ms;
  while (crowd.load() != 0 || std::ranges::any_of(lanes, [](const Lane& lane) { return lane.taken.load(); })) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20us);
  }
  return true;
}

void open() {
  closed.store(false);
  door.unlock();
}

}  // namespace

void enter() noexcept {
  if (self.depth++ != 0) return;
  if (self.lane == nullptr) self.lane = &lanes[lanes_given.fetch_add(1, std::memory_order_relaxed) % lanes.size()];
  for (step_in(); closed.load(); step_in()) {
    step_out();
    const std::scoped_lock until_open(door);
  }
}

void leave() noexcept {
  if (--self.depth == 0) step_out();
}

bool is_inside() noexcept { return self.depth != 0; }

void exempt_this_thread() noexcept { ++self.depth; }

void close() noexcept {
  for (;;) {
    door.lock();
    closed.store(true);
    race_point(RacePoint::kFork);
    if (try_drain()) break;
    // Someone inside may be waiting for a thread at the gate, as a callback that takes a lock of the VM's can.
    open();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  ++self.depth;
}

void open_in_parent() noexcept {
  --self.depth;
  open();
}

void open_in_child() noexcept {
  for (Lane& lane : lanes) lane.taken.store(false);  // By threads that were about to find the gate closed.
  crowd.store(0);
  open_in_parent();
}

}  // namespace tally::fork_gate
