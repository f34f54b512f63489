#include "gc/slider.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "base/asan.h"

namespace tally {
namespace {

constexpr std::size_t kMarkWords = kRegionWords / Bits::kPerWord;

// For each word of a region's marks, where the first word that it covers goes. It lies in place of the logged bits,
// which are clear after a full collection, so it is zero for all that stays.
std::span<std::uint64_t, kMarkWords> destinations_of(const Region& region) {
  return std::span<std::uint64_t, kMarkWords>(&region.logged_bits().word_of(0), kMarkWords);
}

// For an address in a region.
[[gnu::always_inline]] inline Address after_slide(Address object) {
  const std::size_t bit = chunk_bit(object);
  const Address first{chunk_logged_bits(object).word_of(bit)};
  const std::size_t words_before = std::popcount(chunk_marks(object).word_of(bit) & (Bits::mask_of(bit) - 1));
  return first ? first + words_before * kWordBytes : object;
}

// Updates slots a batch at a time, so that the cache misses in the tables overlap.
class SlotUpdater {
 public:
  static constexpr bool kSkipsCallbacks = true;  // All that they refer to is anchored.

  explicit SlotUpdater(HeapState& heap) noexcept
      : chunks_(heap.spaces.chunk_map().view()), decoder_(heap.world.decoder()), layouts_(heap.types.layouts()) {}
  SlotUpdater(const SlotUpdater&) = delete;
  SlotUpdater& operator=(const SlotUpdater&) = delete;
  ~SlotUpdater() { flush(); }

  [[gnu::always_inline]] void operator()(Edge edge) noexcept {
    if (chunk_kind(chunks_, edge.target) != ChunkKind::kRegions) return;
    __builtin_prefetch(&chunk_logged_bits(edge.target).word_of(chunk_bit(edge.target)));
    __builtin_prefetch(&chunk_marks(edge.target).word_of(chunk_bit(edge.target)));
    *end_++ = edge;
    if (end_ == batch_.end()) flush();
  }

  // Updates the objects of a row, which is where it will stay, and counts them.
  Count update_row(Address begin, Address end) noexcept {
    Count row;
    for (Address object = begin; object < end;) {
      const Header header = Header::of(object);
      const Layout& layout = layouts_[header.type()];
      const std::size_t extent = header.extent_bytes();
      // While headers repeat, each step need not wait for the load before it.
      do {
        prefetch_beyond(object);
        if (layout.has_slots) for_each_slot(object, header.small_bytes() / kWordBytes, layout, decoder_, *this);
        row += Count::one(header.small_bytes());
        object = object + extent;
      } while (object < end && Header::of(object).bits == header.bits);
    }
    return row;
  }

 private:
  // The hardware does not follow objects of mixed sizes, nor rows with gaps.
  [[gnu::always_inline]] void prefetch_beyond(Address object) noexcept {
    constexpr std::size_t kReach = 2 * kKiB;
    if (prefetched_ - object >= kReach / 2 && prefetched_ - object <= 2 * kReach) [[likely]]
      return;
    if (prefetched_ - object > 2 * kReach) prefetched_ = object;
    for (; prefetched_ < object + kReach; prefetched_ = prefetched_ + kCacheLineBytes) {
      __builtin_prefetch(prefetched_.as());
    }
  }

  [[gnu::noinline]] void flush() noexcept {
    for (const Edge edge : std::span(batch_.data(), std::exchange(end_, batch_.data()))) {
      if (const Address now = after_slide(edge.target); now != edge.target) edge.redirect(now);
    }
  }

  const tally_impl_chunk_map chunks_;
  const Decoder decoder_;
  const Layout* const layouts_;
  Address prefetched_{};
  std::array<Edge, 256> batch_{};
  Edge* end_ = batch_.data();
};

bool may_slide(const Region& region, std::size_t longest_mean_hole) {
  // Relaxed: the tracers have been joined.
  return region.state == Region::State::kInUse && region.space == TALLY_SPACE_OBJECT &&
         !region.anchored.load(std::memory_order_relaxed) && region.free_bytes() >= kRegionBytes / 32 &&
         region.free_bytes() <= region.live_runs * longest_mean_hole;
}

// Calls `visit(words, bytes)` for each stretch of mark words that no object straddles the ends of.
template <class Visit>
void for_each_stretch(const Region& region, Visit visit) {
  const std::uint64_t* marks = &region.marks().word_of(0);
  std::size_t begin = 0;
  std::size_t words = 0;
  for (std::size_t end = 1; end <= kMarkWords; ++end) {
    words += std::popcount(marks[end - 1]);
    if (end != kMarkWords && (marks[end - 1] >> (Bits::kPerWord - 1) & marks[end]) != 0) continue;
    visit(Bits::Run{std::exchange(begin, end), end}, std::exchange(words, 0) * kWordBytes);
  }
}

// Fills in the destinations of the sliding regions with those contents, and leaves in `live_bytes` what each will hold.
// Nothing goes above where it is, so moving objects in the order of their addresses overwrites none.
void plan_slide(RegionChunk& chunk, Contents contents) {
  const auto takes_part = [&](const Region& region) { return region.evacuating && region.contents == contents; };
  Region* to = std::ranges::find_if(chunk.regions, takes_part);
  for (Region& region : chunk.regions) {
    if (!takes_part(region)) continue;
    region.live_bytes = 0;
    const std::uint64_t* marks = &region.marks().word_of(0);
    const auto destinations = destinations_of(region);
    for_each_stretch(region, [&](Bits::Run stretch, std::size_t bytes) {
      if (bytes > to->free_bytes()) to = std::find_if(to + 1, &region, takes_part);
      Address next = to->start() + to->live_bytes;
      to->live_bytes += bytes;
      for (std::size_t index = stretch.begin; index < stretch.end; ++index) {
        destinations[index] = std::exchange(next, next + std::popcount(marks[index]) * kWordBytes).bits;
      }
    });
  }
}

// Copies a word at a time, whatever objects the words are part of: that has no branch to guess for each hole.
Count slide_region(const Region& region, SlotUpdater& updater) {
  constexpr std::size_t kPrefetchWords = 4 * kKiB / kWordBytes;
  const std::uint64_t* marks = &region.marks().word_of(0);
  const auto destinations = destinations_of(region);
  Count moved;
  Address row{destinations[0]};
  auto* to = row.as<tally_word>();
  const auto finish_row = [&] { moved += updater.update_row(row, Address::of(to)); };
  // What lies before the first hole may be where it belongs.
  if (row == region.start()) {
    const Address end = region.word_address(region.marks().find(false, 0, kRegionWords));
    updater.update_row(std::exchange(row, end), end);
  }
  for (std::size_t index = 0; index < kMarkWords; ++index) {
    if (destinations[index] != Address::of(to).bits) {
      finish_row();
      row = {destinations[index]};
      to = row.as<tally_word>();
    }
    const auto* from = region.word_address(index * Bits::kPerWord).as<const tally_word>();
    for (std::size_t word = 0; word < Bits::kPerWord; word += kCacheLineBytes / kWordBytes) {
      __builtin_prefetch(from + word + kPrefetchWords);
    }
    if (marks[index] == Bits::kAll) {
      std::memmove(std::exchange(to, to + Bits::kPerWord), from, Bits::kPerWord * kWordBytes);
      continue;
    }
    for (std::uint64_t left = marks[index]; left != 0; left &= left - 1)
      *to++ = from[static_cast<unsigned>(__builtin_ctzll(left))];
  }
  finish_row();
  return moved;
}

}  // namespace

Slider::Prospect Slider::survey(std::size_t longest_mean_hole) const noexcept {
  Prospect prospect;
  heap_.spaces.regions().for_each_in_use([&](const Region& region) {
    if (!may_slide(region, longest_mean_hole)) return;
    prospect.holes += region.live_runs;
    prospect.hole_bytes += region.free_bytes();
    prospect.live_bytes += region.live_bytes;
  });
  return prospect;
}

Count Slider::run(std::size_t longest_mean_hole) noexcept {
  Spaces& spaces = heap_.spaces;
  for (RegionChunk& chunk : spaces.regions().chunks()) {
    for (Region& region : chunk.regions) {
      region.evacuating = may_slide(region, longest_mean_hole);
      if (region.evacuating) asan::unpoison(region.start(), kRegionBytes);
    }
    for (const Contents contents : {Contents::kLinks, Contents::kBulk}) plan_slide(chunk, contents);
  }

  run_pass(Threads::kAll);
  for (WeakTable* table : {&heap_.weak, &heap_.weak_before_finalizers}) {
    table->follow_moves([&](Address object) {
      return spaces.chunk_map().kind_of(object) == ChunkKind::kRegions ? after_slide(object) : object;
    });
  }

  spaces.unfile_all();
  spaces.regions().for_each_in_use([&](Region& region) {
    if (std::exchange(region.evacuating, false)) {
      std::ranges::fill(destinations_of(region), 0);
      region.mark_first(region.live_bytes);
    }
    spaces.file(region);
  });
  return {moved_bytes_.load(std::memory_order_relaxed), moved_objects_.load(std::memory_order_relaxed)};
}

void Slider::visit_chunk(RegionChunk& chunk) noexcept {
  SlotUpdater updater(heap_);
  Count moved;
  for (const Region& region : chunk.regions) {
    if (region.evacuating) {
      moved += slide_region(region, updater);
    } else if (region.state == Region::State::kInUse) {
      region.marks().for_each_run(true, 0, kRegionWords, [&](Bits::Run run) {
        updater.update_row(region.word_address(run.begin), region.word_address(run.end));
      });
    }
  }
  moved_bytes_.fetch_add(moved.bytes, std::memory_order_relaxed);
  moved_objects_.fetch_add(moved.objects, std::memory_order_relaxed);
}

void Slider::visit_slice(Address object, Bits::Run words, const Layout& layout) noexcept {
  SlotUpdater updater(heap_);
  for_each_slot_in(object, words, layout, heap_.world.decoder(), updater);
}

}  // namespace tally
