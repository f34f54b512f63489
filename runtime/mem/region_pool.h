#pragma once

#include <cstdint>

#include "base/linked_list.h"
#include "base/os.h"
#include "mem/books.h"
#include "mem/chunk_map.h"
#include "mem/metadata.h"
#include "mem/prefaulter.h"
#include "mem/region.h"

namespace tally {

// The source of empty regions. Cached ones stay committed, and are booked to the `object` space.
// Needs the spaces' lock, or a stopped world.
class RegionPool {
 public:
  RegionPool(Os& os, Books& books, Metadata& metadata, ChunkMap& chunk_map) noexcept
      : os_(os), books_(books), metadata_(metadata), chunk_map_(chunk_map) {}
  RegionPool(const RegionPool&) = delete;
  RegionPool& operator=(const RegionPool&) = delete;
  ~RegionPool();

  // Prefers a region that `user` had last. Null if none is cached.
  [[nodiscard]] Region* try_reuse(tally_space space, const void* user) noexcept;
  // Null at the limit, or if the OS refuses.
  [[nodiscard]] Region* try_commit(tally_space space, Draw draw) noexcept;
  // The region has no marks.
  void give_back(Region& region) noexcept;

  // From now on, reuses the region that has been free the longest, so that stale references go on finding poison.
  void delay_reuse() noexcept { delay_reuse_ = true; }
  [[nodiscard]] bool prefers_commit() const noexcept { return delay_reuse_ && cached_.size() < kQuarantinedRegions; }

  // From now on, a second thread helps a large heap to grow.
  void allow_prefaulting() noexcept { may_prefault_ = true; }

  // Decommits about `bytes` of the cached regions, or all of them.
  void release(std::uint64_t bytes) noexcept;
  // Gives back the pages that were faulted in ahead, unless the heap has begun to use them.
  void release_prefaulted() noexcept;
  // Gives huge pages to one chunk that had to do without, and is now committed all through. It takes a millisecond.
  void gain_huge_pages() noexcept;
  // Only while the world is stopped.
  void unreserve_empty_chunks() noexcept;

  [[nodiscard]] std::uint64_t cached_bytes() const noexcept { return cached_.size() * kRegionBytes; }

  [[nodiscard]] const LinkedList<RegionChunk>& chunks() const noexcept { return chunks_; }

  template <class Visit>
  void for_each_in_use(Visit visit) const {
    for (RegionChunk& chunk : chunks_) {
      for (Region& region : chunk.regions) {
        if (region.state == Region::State::kInUse) visit(region);
      }
    }
  }

 private:
  static constexpr std::size_t kQuarantinedRegions = 16;

  Region* put_to_use(Region& region, tally_space space) noexcept;
  [[nodiscard]] bool try_add_chunk(Draw draw) noexcept;
  void remove_chunk(RegionChunk& chunk) noexcept;
  std::uint64_t release_from(RegionChunk& chunk, std::uint64_t bytes) noexcept;

  Os& os_;
  Books& books_;
  Metadata& metadata_;
  ChunkMap& chunk_map_;
  LinkedList<RegionChunk> chunks_;  // The newest first.
  LinkedList<Region> cached_;
  LinkedList<Region> uncommitted_;
  std::uint32_t uses_ = 0;
  bool delay_reuse_ = false;
  bool may_prefault_ = false;
  RegionChunk* prefaulted_ = nullptr;  // Of the last request, which is for its upper half.
  Prefaulter prefaulter_{os_};
};

}  // namespace tally
