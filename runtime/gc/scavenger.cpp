#include "gc/scavenger.h"

#include "gc/roots.h"

namespace tally {

Scavenger::Scavenger(HeapState& heap, SharedWork& work, Tracer& tracer, CopySpace& copies) noexcept
    : heap_(heap),
      work_(work),
      tracer_(tracer),
      copies_(copies),
      chunks_(heap.spaces.chunk_map().current_view()),
      layouts_(heap.types.layouts()) {}

[[gnu::always_inline]] inline void Scavenger::operator()(Edge edge) noexcept {
  if (chunk_kind(chunks_, edge.target) < ChunkKind::kFlaggedRegions) return;
  const Header header = Header::of(edge.target);
  if (header.has(Header::kForwarded | Header::kOld)) {
    if (header.has(Header::kForwarded)) edge.redirect(header.copy());
    return;
  }
  const std::size_t bytes = header.small_bytes();
  const Layout& layout = layouts_[header.type()];
  const bool movable = bytes != 0 && !header.has(Header::kNonMovable);
  const Address copy = movable ? copies_.try_allocate(bytes, layout, Draw::kOrdinary) : Address{};
  if (!copy) [[unlikely]]
    return keep_in_place(edge.target);

  move_object(edge.target, copy, header.with(layout.old_flags));
  edge.redirect(copy);
  tracer_.census.add(header.type(), Count::one(bytes));
  moved_ += Count::one(bytes);
  if (layout.has_slots) tracer_.push(copy);
}

void Scavenger::keep_in_place(Address object) noexcept {
  if (is_humongous(object)) return tracer_.keep_humongous(object);
  const Header header = Header::of(object);
  const Layout& layout = layouts_[header.type()];
  const std::size_t bytes = header.small_bytes();
  header.with(layout.old_flags).write_to(object);
  chunk_marks(object).set(chunk_bit(object), chunk_bit(object) + bytes / kWordBytes);
  tracer_.census.add(header.type(), Count::one(bytes));
  tracer_.census.promoted_bytes += bytes;
  if (header.has(Header::kNonMovable)) tracer_.census.non_movable += Count::one(bytes);
  if (layout.has_slots) tracer_.push(object);
}

void Scavenger::drain_stack() noexcept {
  const Decoder decoder = heap_.world.decoder();
  while (tracer_.depth() != 0) {
    const Address object = *--tracer_.top;
    const Header header = Header::of(object);
    for_each_slot(object, header.small_bytes() / kWordBytes, layouts_[header.type()], decoder, *this);
  }
}

std::uint64_t Scavenger::scan_roots() noexcept {
  std::uint64_t roots = 0;
  const auto count_and_visit = [&](Edge edge) {
    ++roots;
    (*this)(edge);
  };
  for_each_root(heap_, true, count_and_visit);
  heap_.remembered.for_each_batch([&](auto entries) {
    for_each_remembered(heap_, entries, *this);
    drain_stack();  // While the copies are in the cache.
  });
  heap_.remembered.clear(chunks_);
  return roots;
}

void Scavenger::trace() noexcept {
  drain_stack();
  while (const auto task = work_.take()) {
    tracer_.start(*task, *this);
    drain_stack();
  }
  tracer_.census.promoted_bytes += moved_.bytes;
}

}  // namespace tally
