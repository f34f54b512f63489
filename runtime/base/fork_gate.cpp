#include "base/fork_gate.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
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

}  // namespace

struct Entrant {
  unsigned depth = 0;
  bool in_crowd = false;
  std::atomic<bool>* lane = nullptr;
};

namespace {

constinit thread_local Entrant this_entrant;

void step_in(Entrant& self) {
  self.in_crowd = self.lane->exchange(true);
  race_point(RacePoint::kFork);
  if (self.in_crowd) crowd.fetch_add(1);
}

void step_out(const Entrant& self) {
  if (self.in_crowd) {
    crowd.fetch_sub(1);
  } else {
    self.lane->store(false, std::memory_order_release);  // Release: the fork sees all that was done inside.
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

Entrant& enter() noexcept {
  Entrant* self = &this_entrant;
  asm("" : "+r"(self));  // Or the compiler looks it up again on each path.
  if (self->depth++ != 0) return *self;
  if (self->lane == nullptr) {
    self->lane = &lanes[lanes_given.fetch_add(1, std::memory_order_relaxed) % lanes.size()].taken;
  }
  for (step_in(*self); closed.load(); step_in(*self)) {
    step_out(*self);
    const std::scoped_lock until_open(door);
  }
  return *self;
}

void leave(Entrant& self) noexcept {
  if (--self.depth == 0) step_out(self);
}

bool is_inside() noexcept { return this_entrant.depth != 0; }

void exempt_this_thread() noexcept { ++this_entrant.depth; }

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
  ++this_entrant.depth;
}

void open_in_parent() noexcept {
  --this_entrant.depth;
  open();
}

void open_in_child() noexcept {
  for (Lane& lane : lanes) lane.taken.store(false);  // By threads that were about to find the gate closed.
  crowd.store(0);
  open_in_parent();
}

}  // namespace tally::fork_gate
