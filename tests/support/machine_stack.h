// A machine stack on `ucontext`, and jumps between such stacks that the sanitizers can follow.
#pragma once

#include <sanitizer/common_interface_defs.h>
#include <sanitizer/tsan_interface.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <memory>

namespace tally::test {

class MachineStack {
 public:
  // Stands for the stack of whichever thread jumps from it.
  MachineStack() = default;
  // A new stack, on which the first jump to it calls `body`. That must not return, and may be abandoned at any jump.
  MachineStack(std::size_t bytes, void (*body)(void* data), void* data)
      : memory_(new std::byte[bytes]), body_(body), data_(data), low_(memory_.get()), bytes_(bytes) {
    constexpr std::size_t kFirstFramesBytes = 4096;  // Stale words in them would keep garbage alive.
    std::fill_n(&memory_[bytes - kFirstFramesBytes], kFirstFramesBytes, std::byte{});
    getcontext(&context_);
    context_.uc_stack = {.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = bytes};
    makecontext(&context_, start, 0);
#ifdef __SANITIZE_THREAD__
    sanitizer_state_ = __tsan_create_fiber(0);
#endif
  }
  MachineStack(const MachineStack&) = delete;
  MachineStack& operator=(const MachineStack&) = delete;
#ifdef __SANITIZE_THREAD__
  ~MachineStack() {
    if (memory_) __tsan_destroy_fiber(sanitizer_state_);
  }
#endif

  [[nodiscard]] const void* memory() const { return memory_.get(); }

  // From the running one. Returns when something jumps back, perhaps on another thread.
  void jump_to(MachineStack& to) {
    destination = &to;
    to.came_from_ = this;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&sanitizer_state_, to.low_, to.bytes_);
#endif
#ifdef __SANITIZE_THREAD__
    sanitizer_state_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to.sanitizer_state_, 0);
#endif
    swapcontext(&context_, &to.context_);
    arrive();
  }

 private:
  static void start() {
    MachineStack& self = *destination;
    self.arrive();
    self.body_(self.data_);
  }

  void arrive() {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(sanitizer_state_, &came_from_->low_, &came_from_->bytes_);
#endif
  }

  static inline thread_local MachineStack* destination = nullptr;  // `makecontext` passes no pointers.

  std::unique_ptr<std::byte[]> memory_;
  void (*body_)(void*) = nullptr;
  void* data_ = nullptr;
  ucontext_t context_{};

  // The sanitizers' view.
  MachineStack* came_from_ = nullptr;
  const void* low_ = nullptr;
  [[maybe_unused]] std::size_t bytes_ = 0;
  [[maybe_unused]] void* sanitizer_state_ = nullptr;
};

}  // namespace tally::test
