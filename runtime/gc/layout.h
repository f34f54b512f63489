#pragma once

#include <tally/object.h>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

#include "base/address.h"
#include "base/bits.h"
#include "gc/object.h"
#include "mem/count.h"

// Lets the VM's callbacks reach any SlotVisitor, at the price of one indirect call for each range of slots.
struct tally_visitor {
  void (*visit)(tally_visitor* self, tally_word* slots, std::size_t count, bool encoded) noexcept;
  bool young;
};

namespace tally {

using Decoder = tally_impl_decoder;

// A field or root, and the address that it refers to.
struct Edge {
  tally_word* slot;
  Address target;

  // The other bits of an encoded value stay as they are.
  void redirect(Address to) const { *slot += to.bits - target.bits; }
};

// Is given every slot that may hold a reference. The target may be null, or outside the heap.
template <class Visitor>
concept SlotVisitor = std::invocable<Visitor&, Edge>;

// A `tally_type_info` in the form that is quickest to trace.
struct Layout {
  static constexpr std::size_t kBitmapWords = Bits::kPerWord;

  // Pointer-free, and larger on average than a boxed number, which is best kept beside the object that holds it.
  [[nodiscard]] bool is_bulk(Count objects) const {
    constexpr std::size_t kLargestBoxBytes = 48;
    return !has_slots && objects.bytes > kLargestBoxBytes * objects.objects;
  }

  std::uint64_t refs = 0;  // These two include the tail's share of the first kBitmapWords.
  std::uint64_t values = 0;
  tally_trace_fn trace = nullptr;
  std::uint32_t tail_word = 0;  // Where the rest of the tail starts. Zero if there is no tail.
  bool tail_encoded = false;
  bool has_slots = false;
  bool bitmaps_suffice = true;            // There is no tail, no callback and no key.
  std::uint8_t old_flags = Header::kOld;  // What promotion sets in the header.

  // The key and its dependents, which `refs` and `values` leave out.
  std::uint64_t weak_refs = 0;
  std::uint64_t weak_values = 0;
  std::uint64_t cleared_value = 0;
  std::uint8_t key_word = 0;  // Zero if there is none.
  bool is_ephemeron = false;
};
static_assert(sizeof(Layout) == kCacheLineBytes);

// `tally_weak_link`, the word after the header of an object that has a key.
struct WeakLink {
  WeakLink* chained;

  static WeakLink& of(Address object) { return *(object + kWordBytes).as<WeakLink>(); }
};

template <SlotVisitor Visitor>
[[gnu::always_inline]] inline void visit_slots(tally_word* slots, std::size_t count, bool encoded,
                                               const Decoder& decoder, Visitor& visitor) {
  if (encoded) {
    for (std::size_t i = 0; i < count; ++i) visitor(Edge{slots + i, {tally_impl_decode(&decoder, slots[i])}});
  } else {
    for (std::size_t i = 0; i < count; ++i) visitor(Edge{slots + i, {slots[i]}});
  }
}

// A visitor that has an `anchor` member is first told there of each target that comes this way.
template <SlotVisitor Visitor>
class CallbackVisitor : public tally_visitor {
 public:
  CallbackVisitor(const Decoder& decoder, Visitor& visitor, bool is_young) noexcept
      : tally_visitor(), decoder_(decoder), visitor_(visitor) {
    visit = &forward;
    young = is_young;
  }

 private:
  static void forward(tally_visitor* base, tally_word* slots, std::size_t count, bool encoded) noexcept {
    auto& self = *static_cast<CallbackVisitor*>(base);
    if constexpr (requires { self.visitor_.anchor(Address{}); }) {
      const auto anchor = [&](Edge edge) { self.visitor_.anchor(edge.target); };
      visit_slots(slots, count, encoded, self.decoder_, anchor);
    }
    visit_slots(slots, count, encoded, self.decoder_, self.visitor_);
  }

  const Decoder& decoder_;
  Visitor& visitor_;
};

// The parts of the one walk over an object's slots: bitmaps, tail, callback and weak words. The marker's hot loop calls
// the first itself, so that its visitor stays in registers, and leaves the others to a function of their own.

// The slots among the first words of an object of some type and size.
struct SlotBitmaps {
  SlotBitmaps(const Layout& layout, std::size_t words)
      : refs(layout.refs & Bits::low_mask(words)), values(layout.values & Bits::low_mask(words)) {}

  [[gnu::always_inline]] void visit_refs(Address object, SlotVisitor auto& visitor) const {
    for (std::uint64_t left = refs; left != 0; left &= left - 1) {
      tally_word* slot = first_slot(object, left);
      visitor(Edge{slot, {*slot}});
    }
  }

  [[gnu::always_inline]] void visit_values(Address object, const Decoder& decoder, SlotVisitor auto& visitor) const {
    for (std::uint64_t left = values; left != 0; left &= left - 1) {
      tally_word* slot = first_slot(object, left);
      visitor(Edge{slot, {tally_impl_decode(&decoder, *slot)}});
    }
  }

  // From the header to the last slot that is less than a cache line away.
  [[nodiscard]] std::size_t reach_bytes() const {
    return (std::bit_width(((refs | values) & Bits::low_mask(kCacheLineBytes / kWordBytes)) | 1) - 1) * kWordBytes;
  }

  static tally_word* first_slot(Address object, std::uint64_t bits) {
    return object.as<tally_word>() + static_cast<unsigned>(__builtin_ctzll(bits));
  }

  std::uint64_t refs = 0;
  std::uint64_t values = 0;
};

// Visits the part of the tail that is in `words` and beyond the bitmaps.
template <SlotVisitor Visitor>
void visit_tail_slots(Address object, Bits::Run words, const Layout& layout, const Decoder& decoder, Visitor& visitor) {
  const std::size_t first = std::max<std::size_t>(words.begin, layout.tail_word);
  if (layout.tail_word == 0 || first >= words.end) return;
  const bool encoded = layout.tail_encoded;
  for (tally_word *slot = object.as<tally_word>() + first, *end = object.as<tally_word>() + words.end; slot != end;
       ++slot) {
    if (*slot != 0) visit_slots(slot, 1, encoded, decoder, visitor);  // Large tables are often sparse.
  }
}

template <SlotVisitor Visitor>
void visit_callback_slots(Address object, const Layout& layout, const Decoder& decoder, Visitor& visitor) {
  if (layout.trace == nullptr) return;
  CallbackVisitor adapter(decoder, visitor, false);
  layout.trace(object.as(), &adapter);
}

// Calls `visit(slot, encoded)` for the key and its dependents.
template <class Visit>
void for_each_weak_word(Address object, std::size_t words, const Layout& layout, Visit visit) {
  for (std::uint64_t left = (layout.weak_refs | layout.weak_values) & Bits::low_mask(words); left != 0;
       left &= left - 1) {
    visit(SlotBitmaps::first_slot(object, left), (layout.weak_values & left & -left) != 0);
  }
}

// A tracer has a `discover` member, and is given the object in place of its weak words. To any other visitor they are
// slots like the rest.
template <SlotVisitor Visitor>
[[gnu::always_inline]] inline void visit_slots_beyond_bitmaps(Address object, std::size_t words, const Layout& layout,
                                                              const Decoder& decoder, Visitor& visitor) {
  visit_tail_slots(object, {0, words}, layout, decoder, visitor);
  if constexpr (!requires { Visitor::kSkipsCallbacks; }) visit_callback_slots(object, layout, decoder, visitor);
  if (layout.key_word == 0) return;
  if constexpr (requires { visitor.discover(object); }) {
    if (words > layout.key_word) visitor.discover(object);
  } else {
    for_each_weak_word(object, words, layout,
                       [&](tally_word* slot, bool encoded) { visit_slots(slot, 1, encoded, decoder, visitor); });
  }
}

inline bool has_slots_beyond_bitmaps(std::size_t words, const Layout& layout) {
  return !layout.bitmaps_suffice && (words > Layout::kBitmapWords || layout.trace != nullptr || layout.key_word != 0);
}

template <SlotVisitor Visitor>
[[gnu::always_inline]] inline void for_each_slot(Address object, std::size_t words, const Layout& layout,
                                                 const Decoder& decoder, Visitor& visitor) {
  const SlotBitmaps bitmaps(layout, words);
  bitmaps.visit_refs(object, visitor);
  bitmaps.visit_values(object, decoder, visitor);
  if (!has_slots_beyond_bitmaps(words, layout)) [[likely]]
    return;
  visit_slots_beyond_bitmaps(object, words, layout, decoder, visitor);
}

// How much of a humongous object is to be cut into slices.
inline std::size_t words_with_slots(const Humongous& humongous, const Layout& layout) {
  return layout.tail_word != 0 ? humongous.bytes / kWordBytes : Layout::kBitmapWords;
}

// The first slice takes in all but the rest of the tail.
template <SlotVisitor Visitor>
void for_each_slot_in(Address object, Bits::Run slice, const Layout& layout, const Decoder& decoder, Visitor& visitor) {
  if (slice.begin == 0) return for_each_slot(object, slice.end, layout, decoder, visitor);
  visit_tail_slots(object, slice, layout, decoder, visitor);
}

}  // namespace tally
