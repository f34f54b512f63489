#include "mem/region_pool.h"

#include <algorithm>
#include <span>

#include "base/asan.h"

namespace tally {
namespace {

using State = Region::State;

// How far down the cached list to look for a mutator's own regions: a few threads' nurseries.
constexpr std::size_t kAffinityWindow = 32;

// From here on, a huge page that is resident early adds little to the heap.
constexpr std::size_t kLeastChunksToPrefault = 8;
static_assert(kChunkBytes == 2 * kHugePageBytes);

bool has(const RegionChunk& chunk, State state) {
  return std::ranges::any_of(chunk.regions, [&](const Region& region) { return region.state == state; });
}

}  // namespace

RegionPool::~RegionPool() {
  chunks_.drain([&](RegionChunk& chunk) { remove_chunk(chunk); });
}

Region* RegionPool::put_to_use(Region& region, tally_space space) noexcept {
  region.state = State::kInUse;
  region.space = space;
  region.salt = ++uses_;
  asan::poison(region.start(), kRegionBytes);
  return &region;
}

Region* RegionPool::try_reuse(tally_space space, const void* user) noexcept {
  Region* region = nullptr;
  if (user != nullptr && !delay_reuse_) {
    region = cached_.pop_first(kAffinityWindow, [&](const Region& cached) { return cached.last_user == user; });
  }
  if (region == nullptr) region = cached_.pop_front();
  if (region == nullptr) return nullptr;
  books_.transfer(TALLY_SPACE_OBJECT, space, kRegionBytes);
  return put_to_use(*region, space);
}

Region* RegionPool::try_commit(tally_space space, Draw draw) noexcept {
  if (uncommitted_.empty() && !try_add_chunk(draw)) return nullptr;
  if (!books_.try_charge(space, kRegionBytes, draw)) return nullptr;
  if (!os_.try_commit(uncommitted_.front()->start(), kRegionBytes)) {
    books_.refund(space, kRegionBytes);
    return nullptr;
  }
  return put_to_use(*uncommitted_.pop_front(), space);
}

void RegionPool::give_back(Region& region) noexcept {
  books_.transfer(region.space, TALLY_SPACE_OBJECT, kRegionBytes);
  region.state = State::kCached;
  if (delay_reuse_) {
    cached_.push_back(region);
  } else {
    cached_.push_front(region);
  }
}

bool RegionPool::try_add_chunk(Draw draw) noexcept {
  const std::uint64_t available = books_.available(draw);
  if (available < kChunkHeaderBytes + kRegionBytes) return false;
  const Address start = chunk_map_.try_reserve(kChunkBytes, ChunkKind::kRegions);
  if (!start) return false;
  if (!os_.try_commit(start, kChunkHeaderBytes) || !metadata_.try_book(kChunkHeaderBytes)) {
    chunk_map_.unreserve(start, kChunkBytes);
    return false;
  }
  // A huge page is resident whole, so a small heap does without, and so does a part that the limit cannot fill.
  const std::size_t huge_bytes =
      chunks_.empty() ? 0 : std::min<std::uint64_t>(available / kHugePageBytes * kHugePageBytes, kChunkBytes);
  if (huge_bytes != 0) os_.use_huge_pages(start, huge_bytes, true);
  if (huge_bytes != kChunkBytes) os_.use_huge_pages(start + huge_bytes, kChunkBytes - huge_bytes, false);
  // This thread is about to fault the lower half in.
  if (may_prefault_ && huge_bytes == kChunkBytes && chunks_.size() >= kLeastChunksToPrefault) {
    prefaulter_.request(start + kHugePageBytes, kHugePageBytes);
    prefaulted_ = start.as<RegionChunk>();
  }
  auto* chunk = new (start.as()) RegionChunk;
  chunk->huge_bytes = huge_bytes;
  chunks_.push_front(*chunk);
  for (Region& region : chunk->regions) uncommitted_.push_back(region);
  return true;
}

void RegionPool::remove_chunk(RegionChunk& chunk) noexcept {
  prefaulter_.cancel();
  if (prefaulted_ == &chunk) prefaulted_ = nullptr;
  chunk_map_.unreserve(chunk.start(), kChunkBytes);
  metadata_.unbook(kChunkHeaderBytes);
}

std::uint64_t RegionPool::release_from(RegionChunk& chunk, std::uint64_t bytes) noexcept {
  if (!has(chunk, State::kCached)) return 0;
  prefaulter_.cancel();
  // Or the kernel would fill the gaps in again.
  if (std::exchange(chunk.huge_bytes, 0) != 0) os_.use_huge_pages(chunk.start(), kChunkBytes, false);

  std::uint64_t released = 0;
  // Runs take in uncommitted regions too, which a huge page may have made resident.
  for (auto region = chunk.regions.rbegin(); region != chunk.regions.rend() && released < bytes;) {
    const Address end = region->start() + kRegionBytes;
    Address begin = end;
    for (; region != chunk.regions.rend() && region->state != State::kInUse && released < bytes; ++region) {
      if (std::exchange(region->state, State::kUncommitted) == State::kCached) released += kRegionBytes;
      begin = region->start();
    }
    if (begin == end) {
      ++region;
    } else {
      os_.decommit(begin, end - begin);
    }
  }
  return released;
}

void RegionPool::release(std::uint64_t bytes) noexcept {
  if (cached_.empty() || bytes == 0) return;
  std::uint64_t released = 0;
  // Idle chunks go first: they give up their bitmaps too, and the busy ones keep their huge pages.
  for (const bool busy : {false, true}) {
    for (RegionChunk& chunk : chunks_) {
      if (released < bytes && has(chunk, State::kInUse) == busy) released += release_from(chunk, bytes - released);
    }
  }
  cached_.drain([&](Region& region) { (region.state == State::kCached ? cached_ : uncommitted_).push_back(region); });
  books_.refund(TALLY_SPACE_OBJECT, released);
}

void RegionPool::release_prefaulted() noexcept {
  const RegionChunk* chunk = std::exchange(prefaulted_, nullptr);
  if (chunk == nullptr) return;
  const auto upper_half = std::span(chunk->regions).last(kHugePageBytes / kRegionBytes);
  if (!std::ranges::all_of(upper_half, [](const Region& region) { return region.state == State::kUncommitted; }))
    return;
  prefaulter_.cancel();
  os_.decommit(upper_half.front().start(), kHugePageBytes);
}

// The oldest chunk comes first: it has the nursery, and what the VM made as it started.
void RegionPool::gain_huge_pages() noexcept {
  constexpr std::size_t kLeastChunks = 4;  // A smaller heap fits in the TLB.
  if (chunks_.size() < kLeastChunks) return;
  RegionChunk* oldest = nullptr;
  std::size_t whole_bytes = 0;
  for (RegionChunk& chunk : chunks_) {
    const auto gap = std::ranges::find(chunk.regions, State::kUncommitted, &Region::state);
    const std::size_t committed = kChunkHeaderBytes + (gap - chunk.regions.begin()) * kRegionBytes;
    if (committed < chunk.huge_bytes + kHugePageBytes) continue;
    oldest = &chunk;
    whole_bytes = committed / kHugePageBytes * kHugePageBytes;
  }
  if (oldest == nullptr) return;
  oldest->huge_bytes = whole_bytes;
  os_.merge_into_huge_pages(oldest->start(), whole_bytes);
}

void RegionPool::unreserve_empty_chunks() noexcept {
  uncommitted_ = {};
  chunks_.drain([&](RegionChunk& chunk) {
    if (!has(chunk, State::kInUse) && !has(chunk, State::kCached)) {
      remove_chunk(chunk);
      return;
    }
    chunks_.push_back(chunk);
    for (Region& region : chunk.regions) {
      if (region.state == State::kUncommitted) uncommitted_.push_back(region);
    }
  });
}

}  // namespace tally
