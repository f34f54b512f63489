#include "snapshot/object_index.h"

#include <algorithm>

namespace tally::snapshot {

ObjectIndex::ObjectIndex(HeapState& heap) : finder_(heap.finder), chunks_(heap.spaces.chunk_map().current_view()) {
  heap.spaces.regions().for_each_in_use([&](const Region& region) { areas_.push_back(region.start()); });
  heap.spaces.for_each_humongous([&](const Humongous& humongous) { areas_.push_back(humongous.object()); });
  std::sort(areas_.begin(), areas_.end());
  for (const Address area : areas_) {
    if (chunk_kind(chunks_, area) == ChunkKind::kPages) {
      humongous_number(area) = count_++;
    } else {
      number_region(Region::of(area));
    }
  }
}

ObjectIndex::~ObjectIndex() {
  for (const Address area : areas_) {
    if (chunk_kind(chunks_, area) == ChunkKind::kPages) {
      humongous_number(area) = 0;
    } else {
      Region::of(area).logged_bits().clear(0, kRegionWords);
    }
  }
  finder_.forget_signposts();
}

void ObjectIndex::number_region(const Region& region) noexcept {
  const Bits starts = region.logged_bits();
  for_each_old_object(region, [&](Address object, Header) {
    const std::size_t word = region.word_index(object);
    starts.word_of(word) |= Bits::mask_of(word);
  });
  std::uint32_t* first_number = first_numbers(region.start()) + chunk_bit(region.start()) / kStretchWords;
  for (std::size_t word = 0; word < kRegionWords; word += kStretchWords) {
    *first_number++ = static_cast<std::uint32_t>(count_);
    count_ += starts.count(word, word + kStretchWords);
  }
}

}  // namespace tally::snapshot
