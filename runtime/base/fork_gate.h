#pragma once

#include <mutex>

namespace tally {

// Keeps `fork` from copying Tally's state in the middle of a change. A thread is *inside* while it holds a ForkSafe
// lock or a Pass. A fork closes the gate and waits until nobody is inside, so the child finds every such lock free.
// A thread that is inside must not wait for a safepoint.
namespace fork_gate {

// One thread's record. Handing it back spares `leave` a thread-local access, which in a shared library is a call.
struct Entrant;

// They nest. The outermost `enter` waits while the gate is closed.
[[nodiscard]] Entrant& enter() noexcept;
void leave(Entrant& self) noexcept;
[[nodiscard]] bool is_inside() noexcept;
// For a thread that works only while another, which is inside, waits for it.
void exempt_this_thread() noexcept;

// For a change that takes no lock, or several in turn.
class [[nodiscard]] Pass {
 public:
  Pass() noexcept : entrant_(enter()) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() { leave(entrant_); }

 private:
  Entrant& entrant_;
};

// One thread at a time, from outside. Until it opens the gate again, that thread alone can enter.
void close() noexcept;
void open_in_parent() noexcept;
void open_in_child() noexcept;

}  // namespace fork_gate

template <class Lock>
class ForkSafe {
 public:
  void lock() noexcept {
    fork_gate::Entrant& entrant = fork_gate::enter();
    lock_.lock();
    holder_ = &entrant;
  }
  void unlock() noexcept {
    fork_gate::Entrant& entrant = *holder_;
    lock_.unlock();
    fork_gate::leave(entrant);
  }

 private:
  Lock lock_;
  fork_gate::Entrant* holder_ = nullptr;
};

using Mutex = ForkSafe<std::mutex>;

}  // namespace tally
