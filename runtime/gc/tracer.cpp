#include "gc/tracer.h"

namespace tally {

void Tracer::keep_humongous(Address object) noexcept {
  Humongous& humongous = Humongous::of(object);
  // Relaxed: it only picks the one tracer that goes on. The shared work's lock publishes the header.
  if (humongous.marked.load(std::memory_order_relaxed) || humongous.marked.exchange(true, std::memory_order_relaxed)) {
    return;
  }
  const Header header = Header::of(object);
  const Layout& layout = heap_.types.layouts()[header.type()];
  if (!header.has(Header::kOld)) {
    object.as<tally_header>()->impl_bits |= layout.old_flags;
    census.promoted_bytes += humongous.bytes;
  }
  census.add(header.type(), humongous.bytes);
  census.humongous += Count::one(humongous.bytes);
  if (!layout.has_slots) return;
  work_.add(humongous, layout.tail_word != 0 ? humongous.bytes / kWordBytes : Layout::kBitmapWords);
  if (has_company) concurrent = true;
}

}  // namespace tally
