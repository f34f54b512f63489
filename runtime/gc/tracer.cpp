#include "gc/tracer.h"

#include <algorithm>

namespace tally {

void Tracer::give_away_half() noexcept {
  const tally_impl_chunk_map chunks = heap_.spaces.chunk_map().view();
  Address* const middle = bottom() + (depth() + 1) / 2;
  Address* const small_end = std::remove_if(bottom(), middle, [&](Address entry) {
    const ChunkKind kind = chunk_kind(chunks, entry);
    if (kind == ChunkKind::kPages) keep_humongous(entry);
    return kind == ChunkKind::kPages || kind == ChunkKind::kOutside;
  });
  work_.add({bottom(), small_end}, concurrent);
  top = std::copy(middle, top, bottom());
  if (has_company) concurrent = true;
}

void Tracer::keep_humongous(Address object) noexcept {
  Humongous& humongous = Humongous::of(object);
  // Relaxed: it only picks the one tracer that goes on. The shared work's lock publishes the header.
  if (humongous.marked.load(std::memory_order_relaxed) || humongous.marked.exchange(true, std::memory_order_relaxed)) {
    return;
  }
  const Header header = Header::of(object);
  const Layout& layout = heap_.types.layout_of(object);
  if (!header.has(Header::kOld)) {
    set_flags(object, header.bits | layout.old_flags);
    census.promoted_bytes += humongous.bytes;
  }
  if (header.has(Header::kAwaited)) heap_.ephemerons.wake(object, object);
  census.add(header.type(), Count::one(humongous.bytes));
  census.note_humongous(header.type(), Count::one(humongous.bytes));
  if (!layout.has_slots) return;
  work_.add(humongous, words_with_slots(humongous, layout));
  if (has_company) concurrent = true;
}

}  // namespace tally
