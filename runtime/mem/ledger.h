#pragma once

#include <tally/pool.h>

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
  void release(void* block, std::size_t bytes, std::size_t alignment) noexcept;

  // Leaves it with no free block, no credit and no recent counts.
  void trim() noexcept;

 private:
  void* try_take(std::size_t bytes, std::size_t alignment) noexcept;
  void* try_refill(std::size_t list) noexcept;
  void* try_buy(std::size_t bytes, std::size_t alignment) noexcept;
  void put(void* block, std::size_t bytes, std::size_t alignment) noexcept;
  void sell(void* block) noexcept;
  void flush_lists() noexcept;
  bool try_draw(std::uint64_t bytes) noexcept;
  void refund_above(std::uint64_t kept_bytes) noexcept;
  void check_size(const void* block, std::size_t bytes, std::size_t alignment) const noexcept;

  LedgerTerms& terms_;
  const Mimalloc& mimalloc_;
  const std::uint64_t batch_bytes_;  // Of budget.
  const std::size_t capacity_;       // Of the lists, in the units of `room`.
  std::uint64_t credit_ = 0;         // Charged, and not yet spent on a block.
};

}  // namespace tally
