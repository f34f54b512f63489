// Conservative roots and fibers for C++. stack.h gives the rules.
#pragma once

#include <tally/stack.h>

#include <concepts>
#include <memory>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

[[nodiscard]] inline bool scan_conservatively(Heap& heap, unsigned what = TALLY_SCAN_THREADS) noexcept {
  return heap && tally_scan_conservatively(heap.get(), what) == TALLY_OK;
}

// A stack that the VM ends by itself. As with a Handle, the mutator that made it frees it. One that belongs to an
// object comes from `tally_stack_new`, and needs no freeing.
class Stack {
 public:
  Stack() = default;
  explicit Stack(MutatorRef maker, tally_stack_info info = {}) noexcept : stack_(nullptr, {maker.get()}) {
    info.owner = nullptr;
    stack_.reset(tally_stack_new(maker.get(), &info));
  }

  explicit operator bool() const noexcept { return stack_ != nullptr; }
  tally_stack* get() const noexcept { return stack_.get(); }

 private:
  std::unique_ptr<tally_stack, impl::MutatorReleaser<tally_stack_free>> stack_;
};

// `to` is null for the thread's own stack. `jump()` changes the machine's stack.
template <std::invocable Jump>
void switch_stack(MutatorRef self, tally_stack* to, Jump jump) {
  tally_stack_switch(self.get(), to, [](void* callable) { (*static_cast<Jump*>(callable))(); }, &jump);
}
inline void switch_stack(MutatorRef self, tally_stack* to) noexcept {
  tally_stack_switch(self.get(), to, nullptr, nullptr);
}

}  // namespace api
}  // namespace tally
