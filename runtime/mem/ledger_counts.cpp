#include "mem/ledger_counts.h"

#include <algorithm>

#include "base/address.h"
#include "base/fork_gate.h"

namespace tally {
namespace {

constexpr std::uint64_t kFullRecentBytes = INT32_MAX >> TALLY_IMPL_RECENT_BYTES_SHIFT;

Count count_in_half(std::uint32_t half) {
  return {half >> TALLY_IMPL_RECENT_BYTES_SHIFT, half & ((1U << TALLY_IMPL_RECENT_BYTES_SHIFT) - 1)};
}

std::int64_t bytes_in_growth(std::int32_t growth) {
  constexpr std::int64_t kMostObjects = 1 << (TALLY_IMPL_RECENT_BYTES_SHIFT - 1);
  return (growth + kMostObjects) >> TALLY_IMPL_RECENT_BYTES_SHIFT;
}

}  // namespace

CountSource::Reading LedgerCounts::read() const noexcept {
  return lock_.read([&] {
    // Acquire: as for a SequencedValue. The word comes first, since a free raises the peak before it changes the word.
    const std::uint64_t word = __atomic_load_n(&recent, __ATOMIC_ACQUIRE) & ~kDiverted;
    const std::int64_t rise =
        bytes_in_growth(std::max(__atomic_load_n(&recent_peak, __ATOMIC_ACQUIRE), tally_impl_recent_growth(word)));
    const auto peak = std::max(static_cast<std::int64_t>(peak_.get()), static_cast<std::int64_t>(base_.get() + rise));
    return CountSource::Reading{.allocated = allocated_.get() + count_in_half(word),
                                .freed = freed_.get() + count_in_half(word >> TALLY_IMPL_RECENT_FREES_SHIFT),
                                .moved = moved_.get(),
                                .peak_bytes = static_cast<std::uint64_t>(peak)};
  });
}

void LedgerCounts::announce_reads(Books& books) const noexcept {
  books.expect_reads(&recent, sizeof recent + sizeof recent_peak);
  books.expect_reads(&lock_, Address::of(&peak_ + 1) - Address::of(&lock_));
}

void LedgerCounts::settle(Count allocated, Count freed) noexcept {
  const fork_gate::Pass no_fork;
  const CountSource::Reading before = read();
  const auto growth = static_cast<std::int64_t>(bytes_in_growth(tally_impl_recent_growth(recent & ~kDiverted)) -
                                                head_start_ + allocated.bytes - freed.bytes);
  // Relaxed: it orders nothing, and serves only the peak.
  const std::int64_t footprint = settled_footprint_.fetch_add(growth, std::memory_order_relaxed) + growth;
  frees_for_others_ = before.freed.objects > before.allocated.objects;
  head_start_ = saturating_sub(kFullRecentBytes, saturating_sub(trap_at_, (before.allocated + allocated).bytes));
  const std::uint64_t word = head_start_ << TALLY_IMPL_RECENT_BYTES_SHIFT | (trap_at_ != kNoTrap ? kDiverted : 0);
  lock_.write([&] {
    allocated_.set(before.allocated + allocated - Count{head_start_, 0});
    freed_.set(before.freed + freed);
    peak_.set(before.peak_bytes);
    base_.set(footprint - head_start_);
    __atomic_store_n(&recent, word, __ATOMIC_RELEASE);  // Release: as for a SequencedValue.
    __atomic_store_n(&recent_peak, 0, __ATOMIC_RELEASE);
  });
}

}  // namespace tally
