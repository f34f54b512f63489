#include "gc/left_roots.h"

#include "base/fork_gate.h"
#include "base/unchecked.h"
#include "gc/heap_state.h"
#include "mem/metadata.h"

namespace tally {
namespace {

// May touch a frame that has ended, while its thread writes there.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread, gnu::noinline]] void replace(tally_word* slot, std::uint64_t from,
                                                                                  std::uint64_t to) {
  __atomic_compare_exchange_n(slot, &from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);  // The safepoint orders it.
}

bool is_safe_to_trace(HeapState& heap, std::uint64_t word, bool encoded) {
  const Address target{encoded ? tally_impl_decode(&heap.world.decoder(), word) : word};
  return heap.spaces.chunk_map().kind_of(target) == ChunkKind::kOutside || heap.finder.find(target, false) == target;
}

}  // namespace

void LeftRoots::save(const tally_root* top) noexcept {
  frames_stand_ = true;
  const bool saved = try_grow([&] {
    for (const tally_root* root = top; root != nullptr; root = root->impl_below) {
      if (entries_.size() == entries_.capacity()) {
        const fork_gate::Pass no_fork;
        entries_.reserve(2 * entries_.size() + 8);
      }
      Entry& entry = entries_.emplace_back(Entry{root, root->impl_slot, 0, 0});
      entry.word = load_unchecked(entry.slot());
    }
  });
  if (!saved) clear();
}

// The variables are read first, so that records which are whole afterwards vouch for them. A later frame may still have
// written a variable and spared the records, so a new value must also be one that is safe to trace.
void LeftRoots::refresh(HeapState& heap) noexcept {
  if (!frames_stand_) return;
  for (Entry& entry : entries_) entry.latest = load_unchecked(entry.slot());
  const tally_root* below = nullptr;
  for (auto entry = entries_.rbegin(); frames_stand_ && entry != entries_.rend(); below = entry++->record) {
    frames_stand_ = load_unchecked(&entry->record->impl_below) == Address::of(below).bits &&
                    load_unchecked(&entry->record->impl_slot) == entry->tagged_slot &&
                    (entry->latest == entry->word || is_safe_to_trace(heap, entry->latest, entry->encoded()));
  }
  if (!frames_stand_) return;
  for (Entry& entry : entries_) entry.word = entry.latest;
}

void LeftRoots::visit(tally_visitor& visitor) noexcept {
  for (Entry& entry : entries_) {
    const std::uint64_t before = entry.word;
    visitor.visit(&visitor, &entry.word, 1, entry.encoded());
    if (entry.word != before && frames_stand_) replace(entry.slot(), before, entry.word);
  }
}

}  // namespace tally
