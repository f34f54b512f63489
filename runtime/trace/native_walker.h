#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/address.h"
#include "trace/config.h"
#include "trace/messages.h"
#include "trace/modules.h"
#include "trace/unwind_rule.h"

namespace tally::trace {

// The registers of the frame that called into Tally, where a native stack starts.
struct Caller {
  std::uintptr_t return_address, stack_pointer, frame_pointer;

  // Call it from a function of the API, or one that such a function jumps to.
  [[gnu::always_inline]] static Caller here() noexcept {
    return {Address::of(__builtin_return_address(0)).bits, Address::of(__builtin_dwarf_cfa()).bits,
            *static_cast<const std::uintptr_t*>(__builtin_frame_address(0))};
  }
};

// Takes one thread's native stacks. It reads no word that it has not shown to be readable, so a broken chain of frames,
// or a fiber's stack, ends a walk early at worst.
class NativeWalker {
 public:
  // On the thread that it is for. Throws bad_alloc.
  NativeWalker(Unwinding unwinding, ModuleView modules);

  // Innermost first. Gives how many. Throws bad_alloc.
  [[nodiscard]] std::size_t walk(const Caller& caller, std::span<FrameWord> frames);

 private:
  // A word names its module, so nothing here goes stale when a library is unloaded.
  struct CachedRule {
    FrameWord word = 0;
    UnwindRule rule;
  };

  template <Unwinding kUnwinding>
  [[nodiscard]] std::size_t walk_by(Caller frame, std::span<FrameWord> frames);
  [[nodiscard]] const UnwindRule& rule_for(FrameWord word);

  const Unwinding unwinding_;
  ModuleView modules_;
  std::vector<CachedRule> rules_;
  std::uintptr_t stack_start_ = 0, stack_end_ = 0;  // The thread's own.
};

}  // namespace tally::trace
