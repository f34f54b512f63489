#pragma once

#include <tally/pool.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/mimalloc.h"
#include "mem/books.h"
#include "mem/ledger_counts.h"
#include "mem/metadata.h"

namespace tally {

// What all the ledgers of a pool work with.
struct LedgerTerms {
  tally_space space;
  Books& books;
  MemoryCache& heap_cache;
  bool checks_sizes;
  const Mimalloc* mimalloc = nullptr;
  alignas(kCacheLineBytes) std::atomic<std::int64_t> settled_footprint = 0;
};

// Gets and returns blocks for one thread at a time, and counts them.
//
// Its free lists are what pays for the counting: a block that is reused from one needs no call and no charge.
// Over all ledgers: the space's `committed` = the usable bytes of the VM's blocks and of the lists' + the credits.
class Ledger : public LedgerCounts {
 public:
  enum class Reserves : std::uint8_t { kKept, kNone };

  Ledger(LedgerTerms& terms, Reserves reserves) noexcept;

  // These give null at the limit, or if mimalloc has no memory. `label` is 0 or below `label_count`.
  [[nodiscard]] void* try_allocate(std::size_t bytes, std::size_t alignment, tally_type label) noexcept;
  [[nodiscard]] void* try_reallocate(void* block, std::size_t old_bytes, std::size_t bytes, tally_type label) noexcept;
  // The same in two steps. If the first gives another address, the old block is the caller's until the second.
  [[nodiscard]] void* try_begin_reallocate(void* block, std::size_t old_bytes, std::size_t bytes,
                                           tally_type label) noexcept;
  void end_reallocate(void* block, std::size_t old_bytes) noexcept;
  void release(void* block, std::size_t bytes, std::size_t alignment) noexcept;

  // The common cases of a VM that outruns the lists, for the sizes of the inline ones. Null if it is not that case.
  [[nodiscard]] void* try_allocate_on_credit(std::size_t bytes, tally_type label) noexcept {
    const std::size_t list = (bytes - 1) / TALLY_POOL_ALIGNMENT;
    if (lists[list] != nullptr || prices_[list] > credit_ || (label != 0 && label >= label_count) ||
        overflows_at(bytes)) {
      return nullptr;
    }
    void* block = mimalloc_.try_allocate((list + 1) * TALLY_POOL_ALIGNMENT);
    if (block == nullptr) return nullptr;
    credit_ -= prices_[list];
    tally_impl_ledger_count_label(this, bytes, label);
    count_allocation(bytes);
    return block;
  }
  void release_past_full_lists(void* block, std::size_t bytes) noexcept {
    const std::uint64_t credit = credit_ + prices_[(bytes - 1) / TALLY_POOL_ALIGNMENT];
    if (credit > most_credit_ || frees_for_others() || !try_count_free(bytes)) {
      return release(block, bytes, TALLY_POOL_ALIGNMENT);
    }
    credit_ = credit;
    mimalloc_.release(block);
  }
  // What the inline path would have done, had it not been diverted.
  void release_diverted(void* block, std::size_t bytes) noexcept {
    const std::size_t list = (bytes - 1) / TALLY_POOL_ALIGNMENT;
    if (room <= list || !try_count_diverted_free(bytes)) return release_past_full_lists(block, bytes);
    room -= list + 1;
    lists[list] = new (block) tally_impl_free_block{lists[list]};
  }

  // Leaves it with no free block, no credit and no recent counts.
  void trim() noexcept;
  // Sizes its batches and its lists by the limit as it is now.
  void follow_limit() noexcept;

 private:
  void* resize(void* block, std::size_t old_bytes, std::size_t bytes, tally_type label) noexcept;
  void* try_take(std::size_t bytes, std::size_t alignment) noexcept;
  void put(void* block, std::size_t bytes, std::size_t alignment) noexcept;
  void flush_lists() noexcept;
  bool try_draw(std::uint64_t bytes) noexcept;
  void refund_above(std::uint64_t kept_bytes) noexcept;
  void check_size(const void* block, std::size_t bytes, std::size_t alignment) const noexcept;

  LedgerTerms& terms_;
  const Mimalloc mimalloc_;
  const bool keeps_reserves_;
  std::uint64_t batch_bytes_ = 0;  // Of budget.
  std::uint64_t most_credit_ = 0;
  std::size_t capacity_ = 0;  // Of the lists, in the units of `room`.
  std::uint64_t credit_ = 0;  // Charged, and not yet spent on a block.
  unsigned overflows_ = 0;
  std::array<std::uint16_t, TALLY_IMPL_POOL_LISTS> prices_{};  // The usable bytes of each list's blocks.
};

}  // namespace tally
