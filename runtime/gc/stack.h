#pragma once

#include <tally/stack.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/asan.h"
#include "gc/callback.h"
#include "gc/layout.h"
#include "gc/weak_table.h"

namespace tally {

// The part of a machine stack that a collection scans conservatively.
struct MachineStack {
  [[nodiscard]] bool is_scanned() const { return static_cast<bool>(high); }

  Address low{}, high{};       // Null for a stack that is not scanned.
  Address top{};               // The lowest word in use, with the registers above it. Null while it runs, or is new.
  void* fake_stack = nullptr;  // ASan's.
};

// A set of roots that can be parked, and may belong to an object. The weak entry follows that owner, if there is one.
struct RootSet : WeakEntry, WeakLink {
  RootSet() noexcept : WeakLink{} {}

  Callback<tally_roots_fn> callback;
  void (*dispose)(void* data) noexcept = nullptr;  // Hears, with the callback's data, that the set is gone.
  tally_root* scoped_roots = nullptr;              // While it is parked.
  MachineStack machine;
  std::size_t held_begin = 0, held_end = 0;  // Its share of the held objects, during a trace.
  bool is_running = false;
  std::atomic<bool> is_touched = false;  // Since the last collection. Relaxed: only a stopped world acts on it.
};

}  // namespace tally

struct tally_stack {
  tally::RootSet roots;
  tally_stack* carrier = this;  // The stack whose machine stack this one was on when it was parked.
  tally_stack* previous = nullptr;
  tally_stack* next = nullptr;
};

namespace tally {

// Runs `work` with the caller's registers saved on the stack, and `stack.top` below them. What is deeper is Tally's
// own, and is left out so that its stale words keep nothing alive.
template <class Work>
[[gnu::noinline]] void with_registers_saved(MachineStack& stack, Work work) {
  __builtin_unwind_init();
  [&]() __attribute__((noinline)) {
    stack.top = Address::of(__builtin_frame_address(0));
    stack.fake_stack = asan::fake_stack();
    work();
    stack.top = {};
  }();
  asm volatile("" ::: "memory");  // No tail call: this frame must stay.
}

// The stacks that one mutator is on.
struct ThreadStacks {
  // A thread that has left runs on, and may take a register back out of a frame that it then overwrites. So the frames
  // nearest to the call are copied.
  static constexpr std::size_t kCopiedWords = 256;

  // Every public call that may collect runs its body through this.
  template <class Work>
  [[gnu::always_inline]] auto scanned_during(Work work) {
    if (!carrier->roots.machine.is_scanned()) [[likely]]
      return work();
    if constexpr (std::is_void_v<decltype(work())>) {
      with_registers_saved(carrier->roots.machine, work);
    } else {
      decltype(work()) result{};
      with_registers_saved(carrier->roots.machine, [&] { result = work(); });
      return result;
    }
  }

  // The thread is going. A fiber that it was on is parked, with no frames.
  void abandon() noexcept {
    current->roots.is_running = carrier->roots.is_running = false;
    carrier->roots.machine.top = {};
    current = carrier = own.carrier = &own;
    own.roots.machine = {};
    own.roots.scoped_roots = nullptr;
    sought = {};
    copied_count = 0;
  }

  tally_stack own;
  tally_stack* current = &own;  // Has the mutator's scoped roots.
  tally_stack* carrier = &own;  // Has the machine's stack pointer.
  Address sought{};             // An address that the thread is looking up.
  std::size_t copied_count = 0;
  std::array<std::uint64_t, kCopiedWords> copied{};
};

}  // namespace tally
