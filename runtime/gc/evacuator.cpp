#include "gc/evacuator.h"

#include <algorithm>
#include <array>

#include "gc/identity_hash.h"
#include "gc/roots.h"

namespace tally {
namespace {

constexpr std::size_t kDensities = 32;
// Each round frees more than the last, so this many are enough for any heap that compaction can help.
constexpr int kMostRounds = 16;

std::size_t density_of(const Region& region) { return (region.live_bytes - 1) * kDensities / kRegionBytes; }

// Follows forwarding addresses. Only the chunks that have some are flagged.
struct Forward {
  tally_impl_chunk_map chunks;

  void operator()(Edge edge) const noexcept {
    if (chunk_kind(chunks, edge.target) != ChunkKind::kFlaggedRegions || !Region::of(edge.target).evacuating) return;
    const Header header = Header::of(edge.target);
    if (header.has(Header::kForwarded)) edge.redirect(header.copy());
  }
};

}  // namespace

Evacuator::Evacuator(HeapState& heap, CopySpace& copies, Helpers& helpers) noexcept
    : HeapPass(heap, helpers), copies_(copies) {
  const tally_impl_chunk_map chunks = heap.spaces.chunk_map().view();
  std::erase_if(heap.held.all(), [&](Address object) {
    return chunk_kind(chunks, object) == ChunkKind::kPages || !chunk_marks(object).test(chunk_bit(object));
  });
  flag_held_objects(true);
}

Evacuator::~Evacuator() { flag_held_objects(false); }

void Evacuator::flag_held_objects(bool held) noexcept {
  for (const Address object : heap_.held.all()) {
    set_flags(object, held ? flags_of(object) | Header::kHeld : flags_of(object) & ~Header::kHeld);
    Region::of(object).has_held_objects = held;
  }
}

bool Evacuator::choose(const Plan& plan) noexcept {
  Spaces& spaces = heap_.spaces;
  const auto is_candidate = [&](const Region& region) {
    // A region with a held object cannot be freed, so only a plan that moves everything has a use for it.
    const std::size_t densest = region.has_held_objects && plan.densest_bytes < kRegionBytes ? 0 : plan.densest_bytes;
    return region.space == TALLY_SPACE_OBJECT && !region.received_copies && region.live_bytes <= densest &&
           region.free_bytes() <= region.live_runs * plan.longest_mean_hole;
  };
  std::array<Count, kDensities> candidates{};
  spaces.regions().for_each_in_use([&](const Region& region) {
    if (is_candidate(region)) candidates[density_of(region)] += Count::one(region.live_bytes);
  });

  // The sparsest first, for as long as their objects fit in what is left: the others' holes, and empty regions.
  const std::uint64_t empty_bytes =
      spaces.cached_bytes() + std::min(heap_.books.available(Draw::kReserve), plan.most_new_bytes);
  std::uint64_t hole_bytes = spaces.object_hole_bytes();
  std::array<std::uint64_t, kDensities> quota{};
  Count chosen;
  for (std::size_t density = 0; density < kDensities; ++density) {
    const Count group = candidates[density];
    if (group.objects == 0) continue;
    const std::uint64_t live = divide_up(group.bytes, group.objects);
    while (quota[density] < group.objects && chosen.bytes < plan.most_bytes &&
           chosen.bytes + live <= saturating_sub(hole_bytes, kRegionBytes - live) + empty_bytes) {
      ++quota[density];
      chosen += Count::one(live);
      hole_bytes = saturating_sub(hole_bytes, kRegionBytes - live);
    }
  }
  const std::uint64_t needed = divide_up(saturating_sub(chosen.bytes, hole_bytes), kRegionBytes);
  if (chosen.objects == 0 || static_cast<std::int64_t>(chosen.objects - needed) < plan.least_gain) return false;

  std::array<LinkedList<Region>, kDensities> by_density;
  spaces.unfile_all();
  spaces.regions().for_each_in_use([&](Region& region) {
    if (is_candidate(region) && by_density[density_of(region)].size() < quota[density_of(region)]) {
      by_density[density_of(region)].push_back(region);
    } else {
      spaces.file(region);
    }
  });
  for (auto& group : by_density) group.drain([&](Region& region) { chosen_.push_back(region); });
  return true;
}

Count Evacuator::run(const Plan& plan) noexcept {
  Spaces& spaces = heap_.spaces;
  for (int round = 1;; ++round) {
    const Count moved_before = moved_;
    for (Region& region : chosen_) move_out(region);
    copies_.finish_and_reset();
    if (moved_ != moved_before) update_references();

    std::size_t freed = 0;
    chosen_.drain([&](Region& region) {
      region.evacuating = false;
      spaces.chunk_map().set_kind(region.start(), kRegionBytes, ChunkKind::kRegions);
      region.measure();
      if (region.live_bytes == 0) ++freed;
      spaces.file(region);
    });
    if (!plan.repeat || freed == 0 || round == kMostRounds || !choose(plan)) return moved_;
  }
}

void Evacuator::move_out(Region& region) noexcept {
  region.evacuating = true;
  heap_.spaces.chunk_map().set_kind(region.start(), kRegionBytes, ChunkKind::kFlaggedRegions);
  const Bits marks = region.marks();
  for_each_old_object(region, [&](Address object, Header header) {
    if (header.has(Header::kHeld)) return;
    const Address copy =
        copies_.try_allocate(header.extent_once_moved(), heap_.types.layout_of(object), Draw::kReserve);
    if (!copy) return;
    move_with_hash(object, copy, header);
    marks.clear(region.word_index(object), region.word_index(object + header.extent_bytes()));
    moved_ += Count::one(header.small_bytes());
  });
}

void Evacuator::update_references() noexcept {
  const Forward forward{heap_.spaces.chunk_map().view()};
  CallbackVisitor visitor(heap_.world.decoder(), forward, false);
  visit_roots(heap_, visitor);
  heap_.stacks.for_each(false, [&](const RootSet& set) {
    if (Stacks::is_conditional(set)) visit_root_set(set, visitor);
  });
  run_weak_callbacks(heap_, visitor);
  for (WeakTable* table : {&heap_.weak, &heap_.weak_before_finalizers}) {
    table->follow_moves([](Address object) {
      const Header header = Header::of(object);
      return header.has(Header::kForwarded) ? header.copy() : object;
    });
  }
  // Callbacks may read, or even visit, slots of other objects, so they rule out a second thread.
  run_pass(heap_.types.has_callbacks() ? Threads::kOne : Threads::kAll);
}

void Evacuator::visit_chunk(RegionChunk& chunk) noexcept {
  const Forward forward{heap_.spaces.chunk_map().view()};
  const Decoder decoder = heap_.world.decoder();
  const Layout* const layouts = heap_.types.layouts();
  for (const Region& region : chunk.regions) {
    if (region.state != Region::State::kInUse) continue;
    for_each_old_object(region, [&](Address object, Header header) {
      for_each_slot(object, header.small_bytes() / kWordBytes, layouts[header.type()], decoder, forward);
    });
  }
}

void Evacuator::visit_slice(Address object, Bits::Run words, const Layout& layout) noexcept {
  const Forward forward{heap_.spaces.chunk_map().view()};
  for_each_slot_in(object, words, layout, heap_.world.decoder(), forward);
}

}  // namespace tally
