#include "mem/code_space.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tally {
namespace {

// A new chunk adds a quarter to the space, within these bounds. That keeps the slack and the mappings both few.
constexpr std::size_t kLeastChunkBytes = 64 * kKiB;
constexpr std::size_t kMostChunkBytes = 4 * kMiB;
// The gaps of a request's own class that are tried before a larger one is split.
constexpr int kGapsTried = 8;

#if defined(__x86_64__)
constexpr int kTrapByte = 0xcc;  // INT3
#else
constexpr int kTrapByte = 0;  // UDF
#endif

void fill_with_traps(const tally_code& block) { std::memset(block.writable().as(), kTrapByte, block.bytes); }

}  // namespace

CodeSpace::~CodeSpace() {
  chunks_.for_each([&](CodeChunk& chunk) { remove_chunk(chunk); });
}

TwoWayList<tally_code>& CodeSpace::gaps_of(std::size_t bytes) noexcept { return gaps_[std::bit_width(bytes)]; }

tally_code* CodeSpace::find_gap(std::size_t bytes) noexcept {
  for (std::size_t width = std::bit_width(bytes); width < gaps_.size(); ++width) {
    tally_code* gap = gaps_[width].front();
    for (int tried = 0; gap != nullptr && tried < kGapsTried; ++tried, gap = gap->next) {
      if (gap->bytes >= bytes) return gap;
    }
  }
  return nullptr;
}

tally_code* CodeSpace::try_allocate(std::size_t size) noexcept {
  const std::size_t bytes = round_up(size, TALLY_CODE_ALIGNMENT);
  const std::scoped_lock lock(mutex_);
  auto* rest = backing_.try_create<tally_code>();  // First, so that nothing can fail once a gap is taken.
  if (rest == nullptr) return nullptr;
  tally_code* block = find_gap(bytes);
  if (block == nullptr) block = try_add_chunk(bytes);
  if (block == nullptr) {
    backing_.metadata.destroy(*rest);
    return nullptr;
  }

  gaps_of(block->bytes).remove(*block);
  if (block->chunk == idle_) idle_ = nullptr;
  if (block->bytes == bytes) {
    backing_.metadata.destroy(*rest);
  } else {
    *rest = {.chunk = block->chunk,
             .offset = block->offset + bytes,
             .bytes = block->bytes - bytes,
             .lower = block,
             .higher = block->higher};
    if (rest->higher != nullptr) rest->higher->lower = rest;
    block->higher = rest;
    block->bytes = bytes;
    gaps_of(rest->bytes).push_front(*rest);
  }
  block->size = size;
  block->published = false;
  fill_with_traps(*block);
  backing_.books.record_allocation(TALLY_SPACE_CODE, size);
  return block;
}

tally_code* CodeSpace::try_add_chunk(std::size_t bytes) noexcept {
  remove_idle_chunk();  // It was too small.
  Books& books = backing_.books;
  const std::size_t page = backing_.os.page_bytes();
  const std::size_t usual = std::clamp(books.committed(TALLY_SPACE_CODE) / 4, kLeastChunkBytes, kMostChunkBytes);
  auto* chunk = backing_.try_create<CodeChunk>();
  auto* gap = backing_.try_create<tally_code>();
  for (const std::size_t wanted : {round_up(std::max(bytes, usual), page), round_up(bytes, page)}) {
    if (chunk == nullptr || gap == nullptr || !backing_.try_charge(TALLY_SPACE_CODE, wanted)) continue;
    if (const CodePages pages = backing_.os.try_map_code(wanted); pages.bytes != 0) {
      *chunk = {.space = this, .pages = pages, .first = gap};
      *gap = {.chunk = chunk, .bytes = wanted};
      chunks_.push_front(*chunk);
      gaps_of(wanted).push_front(*gap);
      return gap;
    }
    books.refund(TALLY_SPACE_CODE, wanted);
  }
  if (chunk != nullptr) backing_.metadata.destroy(*chunk);
  if (gap != nullptr) backing_.metadata.destroy(*gap);
  return nullptr;
}

void CodeSpace::free(tally_code& block) noexcept {
  if (CodeTracker* tracker = std::exchange(block.tracker, nullptr)) tracker->forget(block);
  const std::scoped_lock lock(mutex_);
  backing_.books.record_free(TALLY_SPACE_CODE, std::exchange(block.size, 0));
  CodeChunk& chunk = *block.chunk;
  if (chunk.lost) return;  // Its gaps are on no list, and it goes with the heap.
  if (block.bytes != chunk.pages.bytes || block.bytes <= kLeastChunkBytes) fill_with_traps(block);

  tally_code* gap = &block;
  if (block.higher != nullptr && block.higher->is_gap()) {
    gaps_of(block.higher->bytes).remove(*block.higher);
    absorb_higher(block);
  }
  if (block.lower != nullptr && block.lower->is_gap()) {
    gap = block.lower;
    gaps_of(gap->bytes).remove(*gap);
    absorb_higher(*gap);
  }
  if (gap->bytes == chunk.pages.bytes) {
    if (gap->bytes > kLeastChunkBytes) return remove_chunk(chunk);
    remove_idle_chunk();
    idle_ = &chunk;
  }
  gaps_of(gap->bytes).push_front(*gap);
}

void CodeSpace::absorb_higher(tally_code& record) noexcept {
  tally_code& higher = *record.higher;
  record.bytes += higher.bytes;
  record.higher = higher.higher;
  if (record.higher != nullptr) record.higher->lower = &record;
  backing_.metadata.destroy(higher);
}

void CodeSpace::release_free_pages() noexcept {
  const std::scoped_lock lock(mutex_);
  remove_idle_chunk();
}

void CodeSpace::remove_idle_chunk() noexcept {
  if (idle_ == nullptr) return;
  gaps_of(idle_->pages.bytes).remove(*idle_->first);
  remove_chunk(*std::exchange(idle_, nullptr));
}

void CodeSpace::remove_chunk(CodeChunk& chunk) noexcept {
  for (tally_code* record = chunk.first; record != nullptr;) {
    backing_.metadata.destroy(*std::exchange(record, record->higher));
  }
  chunks_.remove(chunk);
  backing_.os.unmap_code(chunk.pages);
  backing_.books.refund(TALLY_SPACE_CODE, chunk.pages.bytes);
  backing_.metadata.destroy(chunk);
}

// The lock keeps two patches of one word from undoing each other, and a fork from copying half of one.
void CodeSpace::overwrite(const tally_code& block, std::size_t offset, const void* bytes, std::size_t count) noexcept {
  const Address start = block.writable() + offset;
  const std::scoped_lock lock(mutex_);
  if (start.offset_in(kWordBytes) + count > kWordBytes) {
    std::memmove(start.as(), bytes, count);
    return;
  }
  const std::atomic_ref word(*start.align_down(kWordBytes).as<std::uint64_t>());
  std::uint64_t value = word.load(std::memory_order_relaxed);
  std::memcpy((Address::of(&value) + start.offset_in(kWordBytes)).as(), bytes, count);
  word.store(value, std::memory_order_release);  // Release: the new code may lead to data that was just written.
}

void CodeSpace::before_fork() noexcept {
  chunks_.for_each([&](CodeChunk& chunk) {
    chunk.copy = chunk.lost ? CodePages{} : backing_.os.try_map_code(chunk.pages.bytes);
    if (chunk.copy.bytes == 0) return;
    for (const tally_code* block = chunk.first; block != nullptr; block = block->higher) {
      if (block->is_gap()) continue;
      std::memcpy((chunk.copy.writable + block->offset).as(), block->writable().as(), block->bytes);
    }
  });
}

void CodeSpace::after_fork_in_parent() noexcept {
  chunks_.for_each([&](const CodeChunk& chunk) {
    if (chunk.copy.bytes != 0) backing_.os.unmap_code(chunk.copy);
  });
}

// A child that is about to `exec` has no use for the code, so a failure here must not end it.
void CodeSpace::after_fork_in_child() noexcept {
  Os& os = backing_.os;
  chunks_.for_each([&](CodeChunk& chunk) {
    if (chunk.lost) return;
    if (chunk.copy.bytes != 0 && os.try_move_code(chunk.copy, chunk.pages) &&
        os.try_flush_code(chunk.pages.executable, chunk.pages.bytes)) {
      return;
    }
    if (chunk.copy.bytes != 0) os.unmap_code(chunk.copy);
    os.revoke_code(chunk.pages);
    chunk.lost = true;
    if (&chunk == idle_) idle_ = nullptr;
    for (tally_code* record = chunk.first; record != nullptr; record = record->higher) {
      if (record->is_gap()) gaps_of(record->bytes).remove(*record);
    }
  });
}

}  // namespace tally
