#pragma once

#include <tally/alloc.h>
#include <tally/stats.h>

#include <array>
#include <atomic>

#include "base/address.h"
#include "base/sequence_lock.h"
#include "mem/count.h"
#include "mem/space_kinds.h"

namespace tally {

using CollectedCounts = std::array<Count, kCollectedSpaces>;

inline Count sum(const CollectedCounts& counts) noexcept {
  Count total;
  for (const Count count : counts) total += count;
  return total;
}

// What one mutator has allocated. Its bump cursor is the counter for the open buffer, so the inline path pays nothing.
// One writer: the mutator, or the collector while that mutator is stopped.
// It has cache lines of its own, which no collection writes while the mutator is idle: so they stay in a reader's
// cache.
class alignas(kCacheLineBytes) ThreadCounters {
 public:
  explicit ThreadCounters(std::uint64_t& cursor) noexcept : cursor_(cursor) {}

  static constexpr std::uint64_t cursor_at(Address address) { return address.bits << TALLY_IMPL_COUNT_BITS; }
  static constexpr Address address_of(std::uint64_t cursor) { return {cursor >> TALLY_IMPL_COUNT_BITS}; }

  [[nodiscard]] Address buffer_top() const noexcept { return address_of(cursor_.load(std::memory_order_relaxed)); }

  // Folds the open buffer and `extra` into the totals, and opens a buffer at `start`, which may be null.
  void restart_buffer(Address start, tally_space space = TALLY_SPACE_OBJECT, Count extra = {}) noexcept {
    if (!start && extra.objects == 0 && buffer_start_.get() == 0) return;
    lock_.write([&] {
      allocated_[TALLY_SPACE_OBJECT].add(in_buffer());
      allocated_[space].add(extra);
      race_point(RacePoint::kRetire);
      buffer_start_.set(start.bits);
      cursor_.store(cursor_at(start), std::memory_order_release);  // Release: as for a SequencedValue.
    });
    begin_inline_stores();
  }

  // For the thread that is about to allocate in the open buffer. The inline path's stores are relaxed: this fence makes
  // a reader who sees one of them see the opening of the buffer too. It orders only atomics, so TSan can do without it.
  [[gnu::no_sanitize_thread]] static void begin_inline_stores() noexcept { __atomic_thread_fence(__ATOMIC_RELEASE); }

  // From any thread.
  [[nodiscard]] CollectedCounts read() const noexcept {
    return lock_.read([&] {
      CollectedCounts counts;
      for (std::size_t space = 0; space < kCollectedSpaces; ++space) counts[space] = allocated_[space].get();
      counts[TALLY_SPACE_OBJECT] += in_buffer();
      return counts;
    });
  }

  // Over all the collected spaces.
  [[nodiscard]] Count total() const noexcept { return sum(read()); }

 private:
  friend class Books;

  [[nodiscard]] Count in_buffer() const noexcept {
    if (buffer_start_.get() == 0) return {};
    // Acquire: as for a SequencedValue, and pairs with `begin_inline_stores`.
    const std::uint64_t cursor = cursor_.load(std::memory_order_acquire);
    return {address_of(cursor).bits - buffer_start_.get(), cursor - cursor_at(address_of(cursor))};
  }

  SequenceLock lock_;
  std::atomic_ref<std::uint64_t> cursor_;
  SequencedValue buffer_start_;
  std::array<SequencedCount, kCollectedSpaces> allocated_;
  std::atomic<ThreadCounters*> next_ = nullptr;  // In the books' list.
};

}  // namespace tally
