#include "mem/ledger.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/asan.h"
#include "base/check.h"
#include "base/fork_gate.h"

namespace tally {
namespace {

constexpr std::size_t kUnit = TALLY_POOL_ALIGNMENT;

// A thread holds up to two batches of credit and two of free blocks. Larger batches take the books' lock less often,
// and strand more of the limit in threads that are idle.
constexpr std::uint64_t kMostBatchBytes = 128 * kKiB;
constexpr std::uint64_t kBatchesInLimit = 512;

// Lists that stay full are emptied now and then, so that sizes which are no longer in use do not keep the room.
constexpr unsigned kOverflowsPerFlush = 1024;

// Past the inline lists, each doubling of the size has four lists, as it has four size classes in mimalloc.
constexpr std::size_t kInlineLists = TALLY_IMPL_POOL_INLINE_LISTS;
constexpr std::size_t kMostInlineBytes = kInlineLists * kUnit;
constexpr std::size_t kNoList = TALLY_IMPL_POOL_LISTS;

constexpr std::size_t list_for(std::size_t bytes, std::size_t alignment = kUnit) {
  if (alignment > kUnit) return kNoList;
  if (bytes <= kMostInlineBytes) return saturating_sub(bytes, 1) / kUnit;
  const std::size_t doublings = std::bit_width((bytes - 1) / kMostInlineBytes) - 1;
  const std::size_t quarter = ((bytes - 1) >> doublings) / (kMostInlineBytes / 4) - 4;
  return std::min(kInlineLists + 4 * doublings + quarter, kNoList);
}

constexpr std::size_t bytes_in(std::size_t list) {
  if (list < kInlineLists) return (list + 1) * kUnit;
  return (5 + (list - kInlineLists) % 4) * (kMostInlineBytes / 4) << (list - kInlineLists) / 4;
}

static_assert(bytes_in(kNoList - 1) == 16 * kKiB && list_for(16 * kKiB) == kNoList - 1);

}  // namespace

Ledger::Ledger(LedgerTerms& terms, Reserves reserves) noexcept
    : LedgerCounts(terms.settled_footprint),
      terms_(terms),
      mimalloc_(*terms.mimalloc),
      keeps_reserves_(reserves == Reserves::kKept && !terms.checks_sizes) {
  for (std::size_t list = 0; list < kNoList; ++list) prices_[list] = mimalloc_.good_size(bytes_in(list));
}

void* Ledger::try_allocate(std::size_t bytes, std::size_t alignment, tally_type label) noexcept {
  void* block = try_take(bytes, alignment);
  if (block == nullptr) return nullptr;
  count_allocation(bytes);
  tally_impl_ledger_count_label(this, bytes, label);
  return block;
}

[[gnu::always_inline]] inline void* Ledger::resize(void* block, std::size_t old_bytes, std::size_t bytes,
                                                   tally_type label) noexcept {
  if (terms_.checks_sizes) check_size(block, old_bytes, kUnit);
  bool stays = list_for(bytes) == list_for(old_bytes);
  if (stays && list_for(bytes) == kNoList) {
    const std::size_t usable = mimalloc_.usable_bytes(block);
    stays = bytes <= usable && bytes >= usable / 2;
  }
  void* result = stays ? block : try_take(bytes, kUnit);
  if (result == nullptr) return nullptr;

  count_free(old_bytes);
  count_allocation(bytes);
  tally_impl_ledger_count_label(this, bytes, label);
  if (!stays) {
    const std::size_t kept = std::min(old_bytes, bytes);
    std::memcpy(result, block, kept);
    count_move(kept);
  }
  return result;
}

void* Ledger::try_begin_reallocate(void* block, std::size_t old_bytes, std::size_t bytes, tally_type label) noexcept {
  return resize(block, old_bytes, bytes, label);
}

void Ledger::end_reallocate(void* block, std::size_t old_bytes) noexcept { put(block, old_bytes, kUnit); }

void* Ledger::try_reallocate(void* block, std::size_t old_bytes, std::size_t bytes, tally_type label) noexcept {
  void* result = resize(block, old_bytes, bytes, label);
  if (result != nullptr && result != block) put(block, old_bytes, kUnit);
  return result;
}

void Ledger::release(void* block, std::size_t bytes, std::size_t alignment) noexcept {
  if (terms_.checks_sizes) check_size(block, bytes, alignment);
  count_free(bytes);
  put(block, bytes, alignment);
}

void Ledger::trim() noexcept {
  settle({}, {});
  flush_lists();
  refund_above(0);
}

void Ledger::follow_limit() noexcept {
  const std::uint64_t batch = keeps_reserves_ ? std::min(kMostBatchBytes, terms_.books.limit() / kBatchesInLimit) : 0;
  if (std::exchange(batch_bytes_, batch) == batch) return;
  most_credit_ = 2 * batch;
  capacity_ = 2 * batch / kUnit;
  flush_lists();
  refund_above(batch);
}

inline void* Ledger::try_take(std::size_t bytes, std::size_t alignment) noexcept {
  const std::size_t list = list_for(bytes, alignment);
  const bool listed = list != kNoList;
  if (listed && lists[list] != nullptr) {
    room += bytes_in(list) / kUnit;
    asan::unpoison(Address::of(lists[list]), bytes_in(list));
    return std::exchange(lists[list], lists[list]->next);
  }
  if (bytes > terms_.books.limit()) return nullptr;

  const fork_gate::Pass no_fork;  // mimalloc has no fork handlers.
  // mimalloc tells a large block's price only once it has made it. The pages of one that is refused stay untouched.
  void* block = alignment > kUnit ? mimalloc_.try_allocate(bytes, alignment)
                                  : mimalloc_.try_allocate(listed ? bytes_in(list) : bytes);
  if (block == nullptr) return nullptr;
  const std::size_t price = listed ? prices_[list] : mimalloc_.usable_bytes(block);
  if (price > credit_ && !try_draw(price)) {
    mimalloc_.release(block);
    return nullptr;
  }
  credit_ -= price;
  return block;
}

inline void Ledger::put(void* block, std::size_t bytes, std::size_t alignment) noexcept {
  const std::size_t list = list_for(bytes, alignment);
  const bool listed = list != kNoList;
  if (listed && room >= bytes_in(list) / kUnit) {
    room -= bytes_in(list) / kUnit;
    lists[list] = new (block) tally_impl_free_block{lists[list]};
    asan::poison(Address::of(block), bytes_in(list));  // Only while it is listed: mimalloc knows nothing of ASan.
    return;
  }
  const fork_gate::Pass no_fork;  // mimalloc has no fork handlers.
  credit_ += listed ? prices_[list] : mimalloc_.usable_bytes(block);
  mimalloc_.release(block);
  // Another thread's blocks cost mimalloc an atomic operation each, which is cheaper when they come by size class.
  if (listed && (frees_for_others() || ++overflows_ % kOverflowsPerFlush == 0)) flush_lists();
  if (credit_ > most_credit_) refund_above(batch_bytes_);
}

void Ledger::flush_lists() noexcept {
  const fork_gate::Pass no_fork;
  for (std::size_t list = 0; list < kNoList; ++list) {
    for (auto* block = std::exchange(lists[list], nullptr); block != nullptr; credit_ += prices_[list]) {
      asan::unpoison(Address::of(block), bytes_in(list));
      mimalloc_.release(std::exchange(block, block->next));
    }
  }
  room = capacity_;
}

// Raises the credit to at least `bytes`. Near the limit it draws nothing ahead, and gives up free memory first.
bool Ledger::try_draw(std::uint64_t bytes) noexcept {
  const auto try_reach = [&](std::uint64_t goal) {
    if (goal > credit_ && !terms_.books.try_charge(terms_.space, goal - credit_, Draw::kOrdinary)) return false;
    credit_ = std::max(credit_, goal);
    return true;
  };
  if (try_reach(bytes + batch_bytes_) || try_reach(bytes)) return true;
  flush_lists();
  refund_above(0);
  if (try_reach(bytes)) return true;
  terms_.heap_cache.release_cached(bytes - credit_);
  return try_reach(bytes);
}

void Ledger::refund_above(std::uint64_t kept_bytes) noexcept {
  if (credit_ > kept_bytes) terms_.books.refund(terms_.space, std::exchange(credit_, kept_bytes) - kept_bytes);
}

// Catches a size that is too large for the block, or that would put it on the list of another size class.
void Ledger::check_size(const void* block, std::size_t bytes, std::size_t alignment) const noexcept {
  const std::size_t usable = mimalloc_.usable_bytes(block);
  const std::size_t list = list_for(bytes, alignment);
  if (list == kNoList ? usable < bytes : usable < bytes_in(list) || usable > prices_[list]) {
    die("block %p of the %s space has %zu usable bytes, but its size was given as %zu", block,
        tally_space_name(terms_.space), usable, bytes);
  }
}

}  // namespace tally
