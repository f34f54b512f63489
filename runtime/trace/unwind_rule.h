#pragma once

#include <cstdint>

namespace tally::trace {

// How to get from a frame to its caller's, at one instruction: the part of DWARF's call frame information that a
// backtrace needs, small enough to cache. The "CFA" is the caller's stack pointer.
struct UnwindRule {
  enum class Base : std::uint8_t { kUnknown, kUnchanged, kCfa, kStackPointer, kFramePointer };

  std::int32_t cfa_offset = 0;
  std::int16_t return_offset = 0, frame_pointer_offset = 0;  // Where those two were saved, from their bases.
  Base cfa_base = Base::kUnknown, return_base = Base::kUnknown, frame_pointer_base = Base::kUnchanged;
  bool cfa_is_stored = false;  // At its base and offset, as in a signal's frame or one that realigns the stack.

  // Not at the outermost frame, nor where the tables say more than this can.
  [[nodiscard]] bool leads_on() const { return cfa_base > Base::kCfa && return_base > Base::kUnchanged; }
  friend bool operator==(const UnwindRule&, const UnwindRule&) = default;
};

inline constexpr UnwindRule kFramePointerRule{
    16, -8, -16, UnwindRule::Base::kFramePointer, UnwindRule::Base::kCfa, UnwindRule::Base::kCfa};

// Reads the `.eh_frame` of a loaded module. Code that is not in it is taken to keep a frame pointer.
[[nodiscard]] UnwindRule unwind_rule_at(std::uintptr_t address) noexcept;

}  // namespace tally::trace
