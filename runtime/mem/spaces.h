#pragma once

#include <cstdint>
#include <optional>

#include "base/linked_list.h"
#include "base/os.h"
#include "base/waiting.h"
#include "mem/address_range.h"
#include "mem/books.h"
#include "mem/chunk_map.h"
#include "mem/holed_regions.h"
#include "mem/humongous.h"
#include "mem/metadata.h"
#include "mem/page_pool.h"
#include "mem/region_pool.h"

namespace tally {

// What a mutator would like to allocate in.
enum class RegionWish : std::uint8_t {
  kEmpty,  // Survivors will be copied out, so the same few regions can serve again and again.
  kRoomy,  // Survivors will stay, so long holes come first.
  kLinks,  // These two: the same, among regions with those contents.
  kBulk,
};

// The memory of the three collected spaces: who has which region, and the humongous objects.
class Spaces final : public MemoryCache {
 public:
  Spaces(Os& os, Books& books) noexcept;

  // From now on, fills memory that is vacated with this byte, and is slow to reuse it. As an address, a word of it
  // faults.
  static constexpr int kPoisonByte = 0xdb;
  void poison_vacated_memory() noexcept;

  // For mutators, which may call these at the same time. Null at the limit.
  [[nodiscard]] Region* try_claim(tally_space space, std::size_t bytes, RegionWish wish, const void* user) noexcept;
  // The logged bits are always cleared.
  [[nodiscard]] Humongous* try_allocate_humongous(std::size_t bytes, std::size_t logged_count, bool zeroed) noexcept;
  void release_cached(std::uint64_t bytes) noexcept override;

  [[nodiscard]] ChunkMap& chunk_map() noexcept { return chunk_map_; }

  // The rest is for a stopped world.

  // A region of the `object` space to copy into. Null at the limit.
  [[nodiscard]] Region* try_take_for_copies(std::size_t bytes, Contents contents, Draw draw) noexcept;
  // Makes a measured region that is on no list available again.
  void file(Region& region) noexcept;
  // Empties every list of regions in use, for a sweep that will file them all afresh.
  void unfile_all() noexcept;
  void free_humongous(Humongous& dead) noexcept;
  // The one whose object holds `address`, or null.
  [[nodiscard]] const Humongous* humongous_at(Address address) const noexcept;

  // Gives cached memory back until the spaces hold no more than `bytes`, and tries to stay near that from now on.
  void shrink_to(std::uint64_t bytes) noexcept;
  void set_soft_limit(std::uint64_t bytes) noexcept { soft_limit_ = bytes; }

  [[nodiscard]] std::uint64_t committed_bytes() const noexcept;
  [[nodiscard]] std::uint64_t cached_bytes() const noexcept { return regions_.cached_bytes() + pages_.cached_bytes(); }
  // What the spaces could hold if they took all that is left of the limit.
  [[nodiscard]] std::uint64_t capacity_bytes() const noexcept;
  // What copies could still be put in, counting holes of any size.
  [[nodiscard]] std::uint64_t object_hole_bytes() const noexcept {
    return holed_links_.free_bytes() + holed_bulk_.free_bytes();
  }

  // Where copies of that kind are likely to fit.
  [[nodiscard]] std::uint64_t room_for_copies(Contents contents) const noexcept;

  [[nodiscard]] RegionPool& regions() noexcept { return regions_; }
  // The regions that mutators have claimed since the last collection.
  [[nodiscard]] LinkedList<Region>& young_regions() noexcept { return young_regions_; }
  // From the lowest of them to the highest. Nothing if there is none.
  [[nodiscard]] std::optional<AddressRange> young_regions_range() const noexcept;
  [[nodiscard]] LinkedList<Humongous>& young_humongous() noexcept { return young_humongous_; }
  [[nodiscard]] LinkedList<Humongous>& old_humongous() noexcept { return old_humongous_; }

  template <class Visit>
  void for_each_humongous(Visit visit) const {
    for (Humongous& humongous : young_humongous_) visit(humongous);
    for (Humongous& humongous : old_humongous_) visit(humongous);
  }

 private:
  [[nodiscard]] HoledRegions& holed(Contents contents) noexcept {
    return contents == Contents::kLinks ? holed_links_ : holed_bulk_;
  }
  [[nodiscard]] Region* try_take_roomiest(std::size_t bytes) noexcept;
  [[nodiscard]] bool would_outgrow() const noexcept;
  [[nodiscard]] Region* try_find(tally_space space, std::size_t bytes, RegionWish wish, const void* user) noexcept;
  [[nodiscard]] Region* try_take_empty(tally_space space, Draw draw, const void* user) noexcept;
  [[nodiscard]] PagePool::Allocation try_take_pages(std::size_t bytes) noexcept;
  [[nodiscard]] std::uint64_t excess_bytes() const noexcept;
  void release(std::uint64_t bytes) noexcept;
  void poison_holes(const Region& region) const noexcept;

  Books& books_;
  Metadata own_tables_;  // Has no cache to ask, since it is used with the lock held.
  ChunkMap chunk_map_;
  RegionPool regions_;
  PagePool pages_;

  BriefMutex mutex_;
  LinkedList<Region> young_regions_;
  std::uint64_t soft_limit_ = 0;
  bool poisons_ = false;
  HoledRegions holed_links_, holed_bulk_, holed_non_movables_;
  LinkedList<Humongous> young_humongous_, old_humongous_;
};

}  // namespace tally
