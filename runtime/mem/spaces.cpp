#include "mem/spaces.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/asan.h"

namespace tally {
namespace {

// Holes this long make the slow path's share of allocation small.
constexpr std::size_t kRoomyHoleBytes = 4 * kKiB;

}  // namespace

Spaces::Spaces(Os& os, Books& books) noexcept
    : books_(books),
      own_tables_(os, books, nullptr),
      chunk_map_(os, own_tables_),
      regions_(os, books, own_tables_, chunk_map_),
      pages_(os, books, own_tables_, chunk_map_) {}

Region* Spaces::try_claim(tally_space space, std::size_t bytes, RegionWish wish, const void* user) noexcept {
  const std::scoped_lock lock(mutex_);
  Region* region = try_find(space, bytes, wish, user);
  if (region != nullptr) {
    region->last_user = user;
    young_regions_.push_front(*region);
    chunk_map_.set_kind(region->start(), kRegionBytes, ChunkKind::kFlaggedRegions);
  }
  return region;
}

Region* Spaces::try_find(tally_space space, std::size_t bytes, RegionWish wish, const void* user) noexcept {
  if (space == TALLY_SPACE_NON_MOVABLE) {
    Region* region = holed_non_movables_.take_tightest(bytes);  // Nothing else will ever fill these holes.
    return region != nullptr ? region : try_take_empty(space, Draw::kOrdinary, user);
  }
  if (wish == RegionWish::kLinks) return try_take_for_copies(bytes, Contents::kLinks, Draw::kOrdinary);
  if (wish == RegionWish::kBulk) return try_take_for_copies(bytes, Contents::kBulk, Draw::kOrdinary);
  Region* region = nullptr;
  if (wish == RegionWish::kRoomy)
    region = try_take_roomiest(would_outgrow() ? bytes : std::max(bytes, kRoomyHoleBytes));
  if (region == nullptr) region = try_take_empty(space, Draw::kOrdinary, user);
  return region != nullptr ? region : try_take_roomiest(bytes);
}

Region* Spaces::try_take_roomiest(std::size_t bytes) noexcept {
  const bool links_first = holed_links_.longest_fit() >= holed_bulk_.longest_fit();
  Region* region = (links_first ? holed_links_ : holed_bulk_).take_roomiest(bytes);
  return region != nullptr ? region : (links_first ? holed_bulk_ : holed_links_).take_roomiest(bytes);
}

// Taking an empty region would take the spaces past the size that they are meant to have.
bool Spaces::would_outgrow() const noexcept { return regions_.cached_bytes() == 0 && committed_bytes() >= soft_limit_; }

Region* Spaces::try_take_for_copies(std::size_t bytes, Contents contents, Draw draw) noexcept {
  HoledRegions& unlike = holed(contents == Contents::kLinks ? Contents::kBulk : Contents::kLinks);
  // Short holes cost more to fill than the full collection that they put off, so a young collection leaves them for
  // last. An evacuation, which alone draws on the reserve, is there to fill them.
  Region* region =
      draw == Draw::kOrdinary ? holed(contents).take_roomiest(bytes) : holed(contents).take_tightest(bytes);
  if (region == nullptr && would_outgrow()) region = unlike.take_roomiest(bytes);
  if (region == nullptr) region = try_take_empty(TALLY_SPACE_OBJECT, draw, nullptr);
  if (region == nullptr) region = unlike.take_roomiest(bytes);
  if (region != nullptr) region->contents = contents;
  return region;
}

Region* Spaces::try_take_empty(tally_space space, Draw draw, const void* user) noexcept {
  if (!regions_.prefers_commit()) {
    if (Region* region = regions_.try_reuse(space, user)) return region;
  }
  pages_.release(std::max(excess_bytes(), saturating_sub(kChunkHeaderBytes + kRegionBytes, books_.available(draw))));
  Region* region = regions_.try_commit(space, draw);
  return region != nullptr ? region : regions_.try_reuse(space, user);
}

PagePool::Allocation Spaces::try_take_pages(std::size_t bytes) noexcept {
  PagePool::Allocation allocation = pages_.try_allocate(bytes);
  // Cached regions go first, as the cached pages may be part of the run that is needed. The margin covers rounding
  // and the tables of a new reservation.
  const auto shortfall = [&] {
    return saturating_sub(bytes + bytes / 1024 + kRegionBytes, books_.available(Draw::kOrdinary));
  };
  if (!allocation.run.start) {
    regions_.release(shortfall());
    allocation = pages_.try_allocate(bytes);
  }
  if (!allocation.run.start) {
    pages_.release(UINT64_MAX);
    allocation = pages_.try_allocate(bytes);
  }
  if (regions_.cached_bytes() > kChunkBytes) {  // Any less may be the nursery.
    regions_.release(std::min(excess_bytes(), regions_.cached_bytes() - kChunkBytes));
  }
  return allocation;
}

Humongous* Spaces::try_allocate_humongous(std::size_t bytes, std::size_t logged_count, bool zeroed) noexcept {
  const std::size_t logged_bytes = divide_up(logged_count, Bits::kPerWord) * kWordBytes;
  std::unique_lock lock(mutex_);
  const PagePool::Allocation allocation = try_take_pages(sizeof(Humongous) + bytes + logged_bytes);
  const PagePool::Run& run = allocation.run;
  if (!run.start) return nullptr;
  asan::poison(run.start, run.bytes);
  asan::unpoison(run.start, sizeof(Humongous) + bytes + logged_bytes);
  auto* humongous = new (run.start.as())
      Humongous{.reservation = run.reservation, .run_bytes = run.bytes, .logged_count = logged_count, .bytes = bytes};
  young_humongous_.push_front(*humongous);
  lock.unlock();

  const Address object = humongous->object();
  const Address begin = std::max(allocation.dirty_begin, zeroed ? object : object + bytes);
  const Address end = std::min(allocation.dirty_end, object + bytes + logged_bytes);
  if (begin < end) std::memset(begin.as(), 0, end - begin);
  return humongous;
}

void Spaces::poison_vacated_memory() noexcept {
  poisons_ = true;
  regions_.delay_reuse();
}

void Spaces::free_humongous(Humongous& dead) noexcept {
  if (poisons_) std::memset(dead.object().as(), kPoisonByte, dead.bytes);
  const PagePool::Run run = dead.run();
  pages_.give_back(run);
  asan::poison(run.start, run.bytes);
}

const Humongous* Spaces::humongous_at(Address address) const noexcept {
  const auto* humongous = pages_.run_at(address).as<const Humongous>();
  return humongous != nullptr && address - humongous->object() < humongous->bytes ? humongous : nullptr;
}

void Spaces::poison_holes(const Region& region) const noexcept {
  region.marks().for_each_run(false, 0, kRegionWords, [&](Bits::Run hole) {
    const Address start = region.word_address(hole.begin);
    if (poisons_) {
      asan::unpoison(start, hole.size() * kWordBytes);
      std::memset(start.as(), kPoisonByte, hole.size() * kWordBytes);
    }
    asan::poison(start, hole.size() * kWordBytes);
  });
}

void Spaces::file(Region& region) noexcept {
  region.young_end = 0;
  if (poisons_ || asan::is_present()) poison_holes(region);
  if (region.live_bytes == 0) {
    regions_.give_back(region);
  } else {
    (region.space == TALLY_SPACE_OBJECT ? holed(region.contents) : holed_non_movables_).file(region);
  }
}

std::optional<AddressRange> Spaces::young_regions_range() const noexcept {
  if (young_regions_.empty()) return std::nullopt;
  Address low{UINTPTR_MAX};
  Address high{};
  for (const Region& region : young_regions_) {
    low = std::min(low, region.start());
    high = std::max(high, region.start());
  }
  return AddressRange{low, high - low + kRegionBytes - 1};
}

void Spaces::unfile_all() noexcept {
  young_regions_.drain([&](Region& region) { chunk_map_.set_kind(region.start(), kRegionBytes, ChunkKind::kRegions); });
  holed_links_ = holed_bulk_ = holed_non_movables_ = {};
}

std::uint64_t Spaces::committed_bytes() const noexcept {
  return books_.committed(TALLY_SPACE_OBJECT) + books_.committed(TALLY_SPACE_HUMONGOUS) +
         books_.committed(TALLY_SPACE_NON_MOVABLE);
}

std::uint64_t Spaces::capacity_bytes() const noexcept {
  const std::uint64_t available = books_.available(Draw::kOrdinary);
  return committed_bytes() + available - available / kRegionsPerChunk;  // Less the bitmaps of new chunks.
}

// Linked objects are mostly small enough for any hole. Bulk data is not.
std::uint64_t Spaces::room_for_copies(Contents contents) const noexcept {
  const std::uint64_t empty = saturating_sub(cached_bytes() + books_.available(Draw::kOrdinary), kChunkHeaderBytes);
  return empty + holed_bulk_.untried_bytes() + (contents == Contents::kLinks ? holed_links_.untried_bytes() : 0);
}

// When one pool grows, the other gives up this much. The margin keeps a program that uses both from thrashing.
std::uint64_t Spaces::excess_bytes() const noexcept {
  return saturating_sub(committed_bytes(), soft_limit_ + soft_limit_ / 4);
}

// From the larger cache first.
void Spaces::release(std::uint64_t bytes) noexcept {
  if (bytes > cached_bytes()) regions_.release_prefaulted();
  const std::uint64_t goal = saturating_sub(cached_bytes(), bytes);
  if (pages_.cached_bytes() > regions_.cached_bytes()) pages_.release(bytes);
  regions_.release(saturating_sub(cached_bytes(), goal));
  pages_.release(saturating_sub(cached_bytes(), goal));
}

void Spaces::release_cached(std::uint64_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  release(bytes);
}

void Spaces::shrink_to(std::uint64_t bytes) noexcept {
  release(saturating_sub(committed_bytes(), bytes));
  regions_.unreserve_empty_chunks();
  pages_.unreserve_empty();
}

}  // namespace tally
