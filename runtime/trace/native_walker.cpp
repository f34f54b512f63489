#include "trace/native_walker.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/process_layout.h"

namespace tally::trace {
namespace {

using Base = UnwindRule::Base;

constexpr unsigned kRuleCacheBits = 12;

// Reads the stack that a walk is on. All of the thread's own can be read, from the first frame up. The end of a fiber's
// is unknown, so the kernel is asked about each new page.
class StackWords {
 public:
  StackWords(std::uintptr_t lowest, std::uintptr_t thread_start, std::uintptr_t thread_end)
      : start_(lowest),
        end_(thread_start <= lowest && lowest < thread_end ? thread_end : round_up(lowest, kLeastPageBytes)) {}

  // The sanitizers would take a word of another function's frame for a fault.
  [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] bool try_read(std::uintptr_t address, std::uintptr_t& word) {
    if (address % kWordBytes != 0 || address < start_) return false;
    if (address >= end_) [[unlikely]] {
      if (!is_readable(address)) return false;
      start_ = address - address % kLeastPageBytes;
      end_ = start_ + kLeastPageBytes;
      start_ = is_readable(start_ - kWordBytes) ? start_ - kLeastPageBytes : start_;  // A frame may straddle two.
    }
    word = *Address{address}.as<const std::uintptr_t>();
    return true;
  }

 private:
  // The kernel copies the mask in before it finds that `how` is invalid, so the call changes nothing.
  [[gnu::noinline]] static bool is_readable(std::uintptr_t address) {
    const int host_errno = errno;
    syscall(SYS_rt_sigprocmask, -1, address, nullptr, kWordBytes);
    return std::exchange(errno, host_errno) == EINVAL;
  }

  std::uintptr_t start_, end_;
};

// On AArch64 a frame's record of x29 and x30 may lie anywhere in it, so a step by frame pointer does not give the stack
// pointer. Nor does clang's `__builtin_dwarf_cfa`, which gives the frame pointer there.
#if defined(__x86_64__)
constexpr bool kRecordEndsFrame = true, kCallerIsExact = true;
#elif defined(__clang__)
constexpr bool kRecordEndsFrame = false, kCallerIsExact = false;
#else
constexpr bool kRecordEndsFrame = false, kCallerIsExact = true;
#endif

// For a frame whose stack pointer is not known. If it has a record, the frame pointer is that record's address.
UnwindRule without_stack_pointer(UnwindRule rule) {
  if (rule.cfa_base == Base::kStackPointer && !rule.cfa_is_stored && rule.frame_pointer_base == Base::kCfa) {
    rule.cfa_base = Base::kFramePointer;
    rule.cfa_offset = -rule.frame_pointer_offset;
  }
  return rule;
}

// The saved frame pointer lies beneath the return address, so it is read first.
[[gnu::always_inline]] inline bool try_step_out(Caller& frame, const UnwindRule& rule, StackWords& stack) {
  std::uintptr_t cfa = (rule.cfa_base == Base::kFramePointer ? frame.frame_pointer : frame.stack_pointer) +
                       static_cast<std::uintptr_t>(rule.cfa_offset);
  if (rule.cfa_is_stored && !stack.try_read(cfa, cfa)) return false;
  const auto place = [&, before = frame](Base base, std::int16_t offset) {
    if (base == Base::kCfa) [[likely]]
      return cfa + offset;
    return (base == Base::kFramePointer ? before.frame_pointer : before.stack_pointer) + offset;
  };
  if (cfa <= frame.stack_pointer) return false;
  frame.stack_pointer = cfa;
  return (rule.frame_pointer_base <= Base::kUnchanged ||
          stack.try_read(place(rule.frame_pointer_base, rule.frame_pointer_offset), frame.frame_pointer)) &&
         stack.try_read(place(rule.return_base, rule.return_offset), frame.return_address);
}

}  // namespace

NativeWalker::NativeWalker(Unwinding unwinding, ModuleView modules)
    : unwinding_(unwinding),
      modules_(std::move(modules)),
      rules_(unwinding == Unwinding::kDwarf ? 1U << kRuleCacheBits : 0) {
  const Extent stack = stack_of_this_thread();
  // With no limit on its size, the main thread's stack is said to reach down to the heap, where fibers' stacks may be.
  constexpr std::size_t kMostTrustedBytes = 128 * kMiB;
  stack_end_ = stack.start.bits + stack.bytes;
  stack_start_ = stack_end_ - std::min(stack.bytes, kMostTrustedBytes);
}

inline const UnwindRule& NativeWalker::rule_for(FrameWord word) {
  CachedRule& cached = rules_[(word ^ word >> kRuleCacheBits) % (1U << kRuleCacheBits)];
  if (cached.word != word) [[unlikely]]
    cached = {word, word >> kModuleShift != 0 ? unwind_rule_at(address_in(word)) : kFramePointerRule};
  return cached.rule;
}

template <Unwinding kUnwinding>
std::size_t NativeWalker::walk_by(Caller frame, std::span<FrameWord> frames) {
  StackWords stack(frame.stack_pointer, stack_start_, stack_end_);
  std::uint64_t module_start = 0, module_bytes = 0, module_bits = 0;
  std::size_t count = 0;
  bool is_exact = kCallerIsExact;
  while (count < frames.size()) {
    // The mask takes off AArch64's signature. One less is inside the call, even if that is its function's last.
    const std::uint64_t address = address_in(frame.return_address - 1);
    if (address - module_start >= module_bytes) [[unlikely]] {
      if (frame.return_address < kLeastPageBytes) break;
      const LoadedModule* module = modules_.find(address);
      module_start = module != nullptr ? module->start : 0;
      module_bytes = module != nullptr ? module->end - module->start : 0;
      module_bits = module != nullptr ? FrameWord{module->number} << kModuleShift : 0;
    }
    const FrameWord word = frames[count++] = address | module_bits;
    if constexpr (kUnwinding == Unwinding::kDwarf) {
      const UnwindRule& rule = rule_for(word);
      if (!rule.leads_on() || !try_step_out(frame, is_exact ? rule : without_stack_pointer(rule), stack)) break;
      is_exact = kRecordEndsFrame || rule != kFramePointerRule;
    } else if (!try_step_out(frame, kFramePointerRule, stack)) {
      break;
    }
  }
  return count;
}

std::size_t NativeWalker::walk(const Caller& caller, std::span<FrameWord> frames) {
  return unwinding_ == Unwinding::kDwarf ? walk_by<Unwinding::kDwarf>(caller, frames)
                                         : walk_by<Unwinding::kFramePointers>(caller, frames);
}

}  // namespace tally::trace
