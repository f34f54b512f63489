#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "gc/census.h"
#include "gc/heap_state.h"
#include "gc/layout.h"
#include "gc/shared_work.h"

namespace tally {

// One thread's means of tracing: a stack of fixed size that overflows into the shared work, and a census.
// The marker and the scavenger both trace with it. An entry may be any address that a slot refers to.
class alignas(kCacheLineBytes) Tracer {
 public:
  // Room for a slice, and as much again for what it leads to.
  static constexpr std::size_t kStackEntries = 2 * SharedWork::kSliceWords;

  // NOLINTNEXTLINE: the stack stays uninitialised, so that its pages cost nothing until they are used.
  Tracer(HeapState& heap, SharedWork& work) noexcept : census(heap.metadata), heap_(heap), work_(work) {
    top = stack_.data();
  }

  [[nodiscard]] Address* bottom() noexcept { return stack_.data(); }
  [[nodiscard]] Address* ceiling() noexcept { return stack_.data() + stack_.size(); }
  [[nodiscard]] std::size_t depth() noexcept { return top - bottom(); }

  void push(Address object) noexcept {
    if (top == ceiling()) [[unlikely]]
      give_away_half();
    *top++ = object;
  }

  // The older half, which is nearer the roots and so tends to lead to more.
  void give_away_half() noexcept;

  // Marks and counts a humongous object, unless that has been done, and shares out its slots.
  void keep_humongous(Address object) noexcept;

  // For an empty stack: fills it with a region's pending objects, or visits a slice.
  template <SlotVisitor Visitor>
  void start(const SharedWork::Task& task, Visitor& visitor) noexcept {
    if (task.region != nullptr) {
      top += work_.collect(*task.region, {top, SharedWork::kSliceWords});
      return;
    }
    const Address object = task.humongous->object();
    for_each_slot_in(object, task.words, heap_.types.layout_of(object), heap_.world.decoder(), visitor);
  }

  Census census;
  Ephemerons::List discovered;  // The objects with a key that it has reached.
  Address* top;
  std::size_t reach_bytes = 0;  // The farthest among the objects of the marker's last batch.
  bool has_company = false;     // Helpers have been called.
  bool concurrent = false;      // Another tracer may be active, so the bitmaps need atomic updates.

 private:
  HeapState& heap_;
  SharedWork& work_;
  std::array<Address, kStackEntries> stack_;
};

}  // namespace tally
