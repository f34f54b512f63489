#include "mem/ledger.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/check.h"

namespace tally {
namespace {

constexpr std::size_t kUnit = TALLY_POOL_ALIGNMENT;

// A thread holds up to two batches of credit and two of free blocks. Larger batches take the books' lock less often,
// and strand more of the limit in threads that are idle.
constexpr std::uint64_t kMostBatchBytes = 128 * kKiB;
constexpr std::uint64_t kBatchesInLimit = 512;
constexpr std::size_t kRefillBytes = 4 * kKiB;

constexpr std::size_t kNoList = TALLY_IMPL_POOL_LISTS;

std::size_t list_for(std::size_t bytes, std::size_t alignment = kUnit) {
  return alignment > kUnit ? kNoList : std::min(saturating_sub(bytes, 1) / kUnit, kNoList);
}

std::size_t bytes_in(std::size_t list) { return (list + 1) * kUnit; }

}  // namespace

Ledger::Ledger(LedgerTerms& terms, Reserves reserves) noexcept
    : LedgerCounts(terms.settled_footprint),
      terms_(terms),
      mimalloc_(*terms.mimalloc),
      batch_bytes_(reserves == Reserves::kKept ? std::min(kMostBatchBytes, terms.books.limit() / kBatchesInLimit) : 0),
      capacity_(terms.checks_sizes ? 0 : 2 * batch_bytes_ / kUnit) {
  room = capacity_;
}

void* Ledger::try_allocate(std::size_t bytes, std::size_t alignment, tally_type label) noexcept {
  void* block = try_take(bytes, alignment);
  if (block == nullptr) return nullptr;
  count_allocation(bytes);
  tally_impl_ledger_count_label(this, bytes, label);
  return block;
}

void* Ledger::try_reallocate(void* block, std::size_t old_bytes, std::size_t bytes, tally_type label) noexcept {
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
    put(block, old_bytes, kUnit);
  }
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

inline void* Ledger::try_take(std::size_t bytes, std::size_t alignment) noexcept {
  const std::size_t list = list_for(bytes, alignment);
  if (list == kNoList) return try_buy(bytes, alignment);
  if (lists[list] == nullptr) return try_refill(list);
  room += list + 1;
  return std::exchange(lists[list], lists[list]->next);
}

// Gives one block, and lists as many more as are already paid for, in the order that mimalloc gave them.
void* Ledger::try_refill(std::size_t list) noexcept {
  const std::size_t bytes = bytes_in(list);
  void* first = try_buy(bytes, kUnit);
  if (first == nullptr) return nullptr;

  const std::size_t usable = mimalloc_.usable_bytes(first);
  const std::size_t wanted = std::min({kRefillBytes, credit_, room * kUnit}) / usable;
  std::size_t count = 0;
  tally_impl_free_block** link = &lists[list];
  for (; count < wanted; ++count) {
    auto* block = static_cast<tally_impl_free_block*>(mimalloc_.try_allocate(bytes));
    if (block == nullptr) break;
    *link = block;
    link = &block->next;
  }
  *link = nullptr;
  credit_ -= count * usable;
  room -= count * (list + 1);
  return first;
}

// Only mimalloc knows a block's price, and only once it has made it. The pages of one that is refused stay untouched.
inline void* Ledger::try_buy(std::size_t bytes, std::size_t alignment) noexcept {
  if (bytes > terms_.books.limit()) return nullptr;
  void* block = alignment > kUnit ? mimalloc_.try_allocate(bytes, alignment) : mimalloc_.try_allocate(bytes);
  if (block == nullptr) return nullptr;
  const std::size_t usable = mimalloc_.usable_bytes(block);
  if (usable > credit_ && !try_draw(usable)) {
    mimalloc_.release(block);
    return nullptr;
  }
  credit_ -= usable;
  return block;
}

inline void Ledger::put(void* block, std::size_t bytes, std::size_t alignment) noexcept {
  const std::size_t list = list_for(bytes, alignment);
  if (list == kNoList || capacity_ <= list) return sell(block);
  if (room <= list) {
    flush_lists();
    refund_above(batch_bytes_);
  }
  room -= list + 1;
  lists[list] = new (block) tally_impl_free_block{lists[list]};
}

inline void Ledger::sell(void* block) noexcept {
  credit_ += mimalloc_.usable_bytes(block);
  mimalloc_.release(block);
  if (credit_ > 2 * batch_bytes_) refund_above(batch_bytes_);
}

// All of them, so that sizes which are no longer in use do not keep the room.
void Ledger::flush_lists() noexcept {
  for (tally_impl_free_block*& list : lists) {
    if (list == nullptr) continue;
    const std::size_t usable = mimalloc_.usable_bytes(list);
    std::size_t count = 0;
    for (auto* block = std::exchange(list, nullptr); block != nullptr; ++count) {
      mimalloc_.release(std::exchange(block, block->next));
    }
    credit_ += count * usable;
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
  if (try_reach(bytes)) return true;
  terms_.heap_cache.release_cached(bytes - credit_);
  return try_reach(bytes);
}

void Ledger::refund_above(std::uint64_t kept_bytes) noexcept {
  if (credit_ > kept_bytes) terms_.books.refund(terms_.space, std::exchange(credit_, kept_bytes) - kept_bytes);
}

// Catches every wrong size that would corrupt memory: one too large for the block, or one of another list's.
void Ledger::check_size(const void* block, std::size_t bytes, std::size_t alignment) const noexcept {
  const std::size_t usable = mimalloc_.usable_bytes(block);
  bool fits = bytes <= usable;
  if (const std::size_t list = list_for(bytes, alignment); list != kNoList) {
    void* like = mimalloc_.try_allocate(bytes_in(list));
    fits = like == nullptr || mimalloc_.usable_bytes(like) == usable;
    mimalloc_.release(like);
  }
  if (!fits) {
    die("block %p of the %s space has %zu usable bytes, but its size was given as %zu", block,
        tally_space_name(terms_.space), usable, bytes);
  }
}

}  // namespace tally
