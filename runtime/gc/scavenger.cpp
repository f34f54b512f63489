#include "gc/scavenger.h"

#include "gc/identity_hash.h"
#include "gc/roots.h"
#include "gc/weak_phases.h"

namespace tally {

Scavenger::Scavenger(HeapState& heap, SharedWork& work, Tracer& tracer, CopySpace& copies) noexcept
    : heap_(heap),
      work_(work),
      tracer_(tracer),
      copies_(copies),
      chunks_(heap.spaces.chunk_map().current_view()),
      layouts_(heap.types.layouts()) {}

[[gnu::always_inline]] inline void Scavenger::operator()(Edge edge) noexcept {
  const ChunkKind kind = chunk_kind(chunks_, edge.target);
  // A region's descriptor is in the cache, where an old object's header seldom is.
  if (kind < ChunkKind::kFlaggedRegions || (kind != ChunkKind::kPages && Region::of(edge.target).young_end == 0))
    return;
  const Header header = Header::of(edge.target);
  if (header.has(Header::kForwarded | Header::kOld)) {
    if (header.has(Header::kForwarded)) edge.redirect(header.copy());
    return;
  }
  const std::size_t bytes = header.small_bytes();
  const Layout& layout = layouts_[header.type()];
  constexpr std::uint64_t kUnusual = Header::kNonMovable | Header::kHeld | Header::kHashed | Header::kAwaited;
  const Address copy =
      bytes != 0 && !header.has(kUnusual) ? copies_.try_allocate(bytes, layout, Draw::kOrdinary) : Address{};
  if (!copy) [[unlikely]]
    return keep_unusual(edge);
  move_object(edge.target, copy, header.with(layout.old_flags));
  note_copy(edge, copy, header, layout);
}

[[gnu::always_inline]] inline void Scavenger::note_copy(Edge edge, Address copy, Header header,
                                                        const Layout& layout) noexcept {
  edge.redirect(copy);
  tracer_.census.add(header.type(), Count::one(header.small_bytes()));
  moved_ += Count::one(header.small_bytes());
  if (layout.has_slots) tracer_.push(copy);
}

void Scavenger::keep_unusual(Edge edge) noexcept {
  if (is_humongous(edge.target)) return tracer_.keep_humongous(edge.target);
  const Header header = Header::of(edge.target);
  const Layout& layout = layouts_[header.type()];
  const Address copy = header.has(Header::kNonMovable | Header::kHeld)
                           ? Address{}
                           : copies_.try_allocate(header.extent_once_moved(), layout, Draw::kOrdinary);
  if (copy) {
    move_with_hash(edge.target, copy, header.with(layout.old_flags));
    note_copy(edge, copy, header, layout);
  } else {
    keep_in_place(edge.target, header, layout);
  }
  if (header.has(Header::kAwaited)) heap_.ephemerons.wake(edge.target, copy ? copy : edge.target);
}

void Scavenger::keep_in_place(Address object, Header header, const Layout& layout) noexcept {
  const std::size_t bytes = header.small_bytes();
  set_flags(object, (header.bits | layout.old_flags) & ~Header::kHeld);
  chunk_marks(object).set(chunk_bit(object), chunk_bit(object) + bytes / kWordBytes);
  tracer_.census.add(header.type(), Count::one(bytes));
  tracer_.census.promoted_bytes += bytes;
  if (header.has(Header::kNonMovable)) tracer_.census.note_non_movable(header.type(), Count::one(bytes));
  if (layout.has_slots) tracer_.push(object);
}

void Scavenger::drain_stack() noexcept {
  const Decoder decoder = heap_.world.decoder();
  // While headers repeat, the way from one object to the next does not wait for the type table.
  Header last{};
  const Layout* layout = layouts_;
  SlotBitmaps slots(*layout, 1);
  while (tracer_.depth() != 0) {
    const Address object = *--tracer_.top;
    const Header header = Header::of(object);
    const std::size_t words = header.small_bytes() / kWordBytes;
    if (header.bits != last.bits) {
      last = header;
      layout = &layouts_[header.type()];
      slots = SlotBitmaps(*layout, words);
    }
    slots.visit_refs(object, *this);
    slots.visit_values(object, decoder, *this);
    if (has_slots_beyond_bitmaps(words, *layout)) visit_slots_beyond_bitmaps(object, words, *layout, decoder, *this);
  }
}

bool Scavenger::try_hold() noexcept {
  const auto ignore = [](Edge) {};
  CallbackVisitor overflow(heap_.world.decoder(), ignore, true);
  heap_.held.gather(heap_, true, overflow);
  if (!heap_.held.is_complete()) return false;
  for (const Address object : heap_.held.all()) {
    if (!has_flag(object, Header::kOld) && !is_humongous(object)) set_flags(object, flags_of(object) | Header::kHeld);
  }
  return true;
}

std::uint64_t Scavenger::scan_roots() noexcept {
  std::uint64_t roots = 0;
  const auto count_and_visit = [&](Edge edge) {
    ++roots;
    (*this)(edge);
  };
  CallbackVisitor visitor(heap_.world.decoder(), count_and_visit, true);
  heap_.held.visit_roots(visitor);
  visit_roots(heap_, visitor);
  heap_.remembered.for_each_batch([&](auto entries) {
    for_each_remembered(heap_, entries, *this);
    drain_stack();  // While the copies are in the cache.
  });
  heap_.remembered.clear(chunks_);
  return roots;
}

void Scavenger::trace() noexcept {
  CallbackVisitor keep(heap_.world.decoder(), *this, true);
  trace_to_the_end(heap_, true, keep, [&] {
    drain_stack();
    while (const auto task = work_.take()) {
      tracer_.start(*task, *this);
      drain_stack();
    }
    heap_.ephemerons.adopt(tracer_.discovered);
    work_.begin();
  });
  tracer_.census.promoted_bytes += moved_.bytes;
}

}  // namespace tally
