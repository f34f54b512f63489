#include "gc/heap_pass.h"

#include <algorithm>

namespace tally {

void HeapPass::run_pass(Threads threads) noexcept {
  constexpr std::uint64_t kLeastSharedBytes = 2 * kMiB;
  next_share_.store(0, std::memory_order_relaxed);  // Relaxed: the call to the helpers publishes it.
  const bool has_company = threads == Threads::kAll &&
                           heap_.spaces.committed_bytes() - heap_.spaces.cached_bytes() >= kLeastSharedBytes &&
                           helpers_.try_call(*this);
  take_shares();
  if (has_company) helpers_.dismiss();
}

// Every thread counts through all the shares, and does those whose numbers it draws.
void HeapPass::take_shares() noexcept {
  constexpr std::size_t kSliceWords = kMiB / kWordBytes;
  const auto draw = [&] { return next_share_.fetch_add(1, std::memory_order_relaxed); };  // Relaxed: only a number.
  auto takes_next = [&, drawn = draw(), share = std::size_t{0}]() mutable {
    if (share > drawn) drawn = draw();
    return share++ == drawn;
  };
  for (RegionChunk& chunk : heap_.spaces.regions().chunks()) {
    if (takes_next()) visit_chunk(chunk);
  }
  heap_.spaces.for_each_humongous([&](const Humongous& humongous) {
    const Layout& layout = heap_.types.layout_of(humongous.object());
    if (!layout.has_slots) return;
    const std::size_t words = words_with_slots(humongous, layout);
    for (std::size_t begin = 0; begin < words; begin += kSliceWords) {
      if (takes_next()) visit_slice(humongous.object(), {begin, std::min(begin + kSliceWords, words)}, layout);
    }
  });
}

}  // namespace tally
