#include "snapshot/side_edges.h"

#include <algorithm>

namespace tally::snapshot {
namespace {

void merge_by_owner(std::deque<SideEdges::Tied>& tied) {
  std::sort(tied.begin(), tied.end(), [](const auto& a, const auto& b) { return a.owner < b.owner; });
  std::size_t owners = 0;
  for (const SideEdges::Tied tie : tied) {
    if (owners != 0 && tied[owners - 1].owner == tie.owner) {
      tied[owners - 1].bytes += tie.bytes;
    } else {
      tied[owners++] = tie;
    }
  }
  tied.resize(owners);
}

}  // namespace

SideEdges::SideEdges(HeapState& heap, const ObjectIndex& index)
    : layouts(heap.types.layouts()), decoder(heap.world.decoder()) {
  index.for_each([&](Address object) {
    if (layouts[Header::of(object).type()].is_ephemeron && index.covers(key_of(object))) ephemerons.push_back(object);
  });
  std::sort(ephemerons.begin(), ephemerons.end(), [&](Address a, Address b) { return key_of(a) < key_of(b); });

  heap.stacks.for_each(false, [&](const RootSet& set) {
    if (Stacks::is_conditional(set)) stacks.push_back(&set);
  });
  std::sort(stacks.begin(), stacks.end(), [](const RootSet* a, const RootSet* b) { return a->object < b->object; });

  heap.external.for_each_tie([&](const tally_external& tie) { tied.push_back({tie.object, tie.bytes}); });
  merge_by_owner(tied);
}

Address SideEdges::key_of(Address object) const noexcept {
  const Layout& layout = layouts[Header::of(object).type()];
  if (size_of(object) / kWordBytes <= layout.key_word) return {};
  const std::uint64_t word = object.as<tally_word>()[layout.key_word];
  return {(layout.weak_values & Bits::mask_of(layout.key_word)) != 0 ? tally_impl_decode(&decoder, word) : word};
}

}  // namespace tally::snapshot
