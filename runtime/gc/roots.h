#pragma once

#include "gc/heap_state.h"
#include "gc/layout.h"

namespace tally {

// The held objects come apart from these, and a stack that has an owner is a root only while it runs.
enum class RootKind : std::uint8_t { kScoped, kStackCallback, kHandle, kCallback, kFiber, kFinalizerQueue };
inline constexpr std::array kRootKinds = {RootKind::kScoped,   RootKind::kStackCallback, RootKind::kHandle,
                                          RootKind::kCallback, RootKind::kFiber,         RootKind::kFinalizerQueue};

// With the world stopped. A young visitor may be spared the roots that cannot refer to a young object.
void visit_roots(HeapState& heap, RootKind kind, tally_visitor& visitor) noexcept;
void visit_roots(HeapState& heap, tally_visitor& visitor) noexcept;
// Aborts if a list of scoped roots leads to memory that is not there.
void verify_scoped_roots(HeapState& heap) noexcept;
[[noreturn]] void die_of_root_order() noexcept;
// Its precise roots.
void visit_root_set(const RootSet& set, tally_visitor& visitor) noexcept;
void run_weak_callbacks(HeapState& heap, tally_visitor& visitor) noexcept;

// Visits the slots of one batch of the remembered set.
template <SlotVisitor Visitor>
void for_each_remembered(HeapState& heap, std::span<const RememberedSet::Entry> entries, Visitor& visitor) noexcept {
  constexpr std::size_t kPrefetchDistance = 32;
  const Decoder& decoder = heap.world.decoder();
  for (const auto& entry : entries.first(std::min(entries.size(), kPrefetchDistance)))
    __builtin_prefetch(entry.slot().as());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + kPrefetchDistance < entries.size()) __builtin_prefetch(entries[i + kPrefetchDistance].slot().as());
    const RememberedSet::Entry& entry = entries[i];
    if (entry.whole_object()) {
      visit_callback_slots(entry.object, heap.types.layout_of(entry.object), decoder, visitor);
    } else {
      visit_slots(entry.slot().as<tally_word>(), 1, entry.encoded(), decoder, visitor);
    }
  }
}

}  // namespace tally
