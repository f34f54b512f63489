#include "gc/sweeper.h"

#include <algorithm>

#include "gc/object.h"

namespace tally {
namespace {

void sweep_humongous(Spaces& spaces, LinkedList<Humongous>& generation) {
  generation.drain([&](Humongous& humongous) {
    if (humongous.marked.load(std::memory_order_relaxed)) return spaces.old_humongous().push_back(humongous);
    spaces.free_humongous(humongous);
  });
}

}  // namespace

void unmark_regions(Spaces& spaces) noexcept {
  spaces.unfile_all();
  spaces.regions().for_each_in_use([](Region& region) {
    if (region.live_bytes != 0) region.clear_marks();
    region.received_copies = false;
    region.anchored.store(false, std::memory_order_relaxed);  // Relaxed: no other tracer has begun.
  });
}

void unmark_humongous(Spaces& spaces) noexcept {
  for (Humongous& humongous : spaces.old_humongous()) humongous.marked.store(false, std::memory_order_relaxed);
}

std::uint64_t sweep_young(Spaces& spaces) noexcept {
  std::uint64_t runs = 0;
  spaces.young_regions().drain([&](Region& region) {
    spaces.chunk_map().set_kind(region.start(), kRegionBytes, ChunkKind::kRegions);
    const std::uint32_t live_before = region.live_bytes;
    const std::uint32_t runs_before = region.live_runs;
    region.measure();
    // Survivors that fill a hole join two old rows into one.
    if (region.live_bytes != live_before) {
      runs += std::max(1U, std::max(region.live_runs, runs_before) - std::min(region.live_runs, runs_before));
    }
    spaces.file(region);
  });
  sweep_humongous(spaces, spaces.young_humongous());
  return runs;
}

void sweep_full(Spaces& spaces) noexcept {
  spaces.regions().for_each_in_use([&](Region& region) {
    region.measure();
    spaces.file(region);
  });
  sweep_humongous(spaces, spaces.old_humongous());
  sweep_humongous(spaces, spaces.young_humongous());
}

std::uint64_t sample_copied_run_bytes(Spaces& spaces) noexcept {
  for (const Region& region : spaces.young_regions()) {
    if (region.space != TALLY_SPACE_OBJECT) continue;
    Count runs;
    Address run_end{};
    for_each_young_object(region, [&](Address object, Header header) {
      if (!header.has(Header::kForwarded)) return header.small_bytes();
      const std::size_t bytes = Header::of(header.copy()).small_bytes();
      runs += {bytes, object == run_end ? 0U : 1U};
      run_end = object + bytes;
      return bytes;
    });
    if (runs.objects != 0) return runs.bytes / runs.objects;
  }
  return 0;
}

}  // namespace tally
