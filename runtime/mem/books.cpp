#include "mem/books.h"

#include <algorithm>
#include <mutex>

#include "base/check.h"

namespace tally {
namespace {

// Enough for a region, and for the bitmaps of a new chunk to put it in.
constexpr std::uint64_t kReserveBytes = 256 * kKiB;
constexpr std::uint64_t kSampleStepBytes = 64 * kKiB;
constexpr std::uint64_t kSampleStepBytesPerRecord = 256;

void add_to(tally_space_stats& sum, const tally_space_stats& part) {
  using Stats = tally_space_stats;
  for (const auto field :
       {&Stats::allocated_bytes, &Stats::allocated_objects, &Stats::freed_bytes, &Stats::freed_objects,
        &Stats::moved_bytes, &Stats::moved_objects, &Stats::footprint_bytes, &Stats::footprint_objects,
        &Stats::committed_bytes, &Stats::live_bytes, &Stats::live_objects}) {
    sum.*field += part.*field;
  }
}

}  // namespace

Books::Books(std::uint64_t limit_bytes) noexcept {
  limit_.set(limit_bytes);
  expect_reads(this, Address::of(&snapshot_lines_) - Address::of(this));
}

template <class Change>
void Books::write(Change change) noexcept {
  const std::scoped_lock one_writer(writer_);
  lock_.write(change);
}

std::uint64_t Books::reserve_within(std::uint64_t limit_bytes) noexcept {
  return std::min(kReserveBytes, limit_bytes / 8);
}

bool Books::try_set_limit(std::uint64_t bytes) noexcept {
  const std::scoped_lock one_writer(writer_);
  if (bytes < limit() && committed() + reserve_within(bytes) > bytes) return false;
  lock_.write([&] { limit_.set(bytes); });
  return true;
}

std::uint64_t Books::available(Draw draw) const noexcept {
  const bool whole = draw == Draw::kReserve || reserve_open_.load(std::memory_order_relaxed);
  const std::uint64_t all = limit();
  return saturating_sub(whole ? all : all - reserve_within(all), committed_.get());
}

bool Books::try_charge(tally_space space, std::uint64_t bytes, Draw draw) noexcept {
  return try_charge_for({}, space, bytes, draw);
}

bool Books::try_book(tally_space space, std::uint64_t bytes, Draw draw) noexcept {
  return try_charge_for(Count::one(bytes), space, bytes, draw);
}

bool Books::try_charge_for(Count allocated, tally_space space, std::uint64_t bytes, Draw draw) noexcept {
  sample_peaks_if_due(space);  // Before the charge: a space asks for more when it has filled what it had.
  const std::scoped_lock one_writer(writer_);
  if (bytes > available(draw)) return false;
  lock_.write([&] {
    committed_.add(bytes);
    accounts_[space].committed.add(bytes);
    accounts_[space].allocated.add(allocated);
  });
  return true;
}

void Books::put_refund(tally_space space, std::uint64_t bytes) noexcept {
  check(bytes <= accounts_[space].committed.get(), "a space refunds no more than it was charged");
  committed_.subtract(bytes);
  accounts_[space].committed.subtract(bytes);
}

void Books::refund(tally_space space, std::uint64_t bytes) noexcept {
  write([&] { put_refund(space, bytes); });
}

void Books::transfer(tally_space from, tally_space to, std::uint64_t bytes) noexcept {
  if (from == to) return;
  write([&] {
    accounts_[from].committed.subtract(bytes);
    accounts_[to].committed.add(bytes);
  });
}

void Books::record_allocation(tally_space space, std::uint64_t bytes) noexcept {
  write([&] { accounts_[space].allocated.add(Count::one(bytes)); });
}

void Books::put_free(tally_space space, std::uint64_t bytes) noexcept {
  Account& account = accounts_[space];
  account.peak.raise_to((account.allocated.get() - account.freed.get()).bytes);
  account.freed.add(Count::one(bytes));
}

void Books::record_free(tally_space space, std::uint64_t bytes) noexcept {
  sample_peaks_if_due(space);
  write([&] { put_free(space, bytes); });
}

void Books::unbook(tally_space space, std::uint64_t bytes) noexcept {
  sample_peaks_if_due(space);
  write([&] {
    put_free(space, bytes);
    put_refund(space, bytes);
  });
}

// The list's links are released and acquired like any other figure under the sequence lock.
void Books::add_thread(ThreadCounters& counters) noexcept {
  expect_reads(&counters, sizeof counters);
  write([&] {
    counters.next_.store(threads_.load(std::memory_order_relaxed), std::memory_order_release);
    threads_.store(&counters, std::memory_order_release);
    thread_count_.add(1);
  });
}

void Books::remove_thread(ThreadCounters& counters) noexcept {
  write([&] {
    std::atomic<ThreadCounters*>* link = &threads_;
    while (link->load(std::memory_order_relaxed) != &counters) link = &link->load(std::memory_order_relaxed)->next_;
    link->store(counters.next_.load(std::memory_order_relaxed), std::memory_order_release);
    thread_count_.subtract(1);
    for (std::size_t space = 0; space < kCollectedSpaces; ++space) {
      accounts_[space].allocated.add(counters.allocated_[space].get());
      counters.allocated_[space].set({});
    }
  });
}

CollectedCounts Books::allocated() const noexcept {
  CollectedCounts sums;
  for (std::size_t space = 0; space < kCollectedSpaces; ++space) sums[space] = accounts_[space].allocated.get();
  // The count bounds a walk that races with changes to the list. The sequence lock then discards its result.
  const ThreadCounters* thread = threads_.load(std::memory_order_acquire);
  for (std::uint64_t left = thread_count_.get(); left > 0 && thread != nullptr; --left) {
    const CollectedCounts counts = thread->read();
    for (std::size_t space = 0; space < kCollectedSpaces; ++space) sums[space] += counts[space];
    thread = thread->next_.load(std::memory_order_acquire);
  }
  return sums;
}

CollectedCounts Books::footprints() const noexcept {
  CollectedCounts counts = allocated();
  for (std::size_t space = 0; space < kCollectedSpaces; ++space) {
    counts[space] = counts[space] - accounts_[space].freed.get();
  }
  return counts;
}

CountSource::Reading Books::read_account(std::size_t space) const noexcept {
  const Account& account = accounts_[space];
  CountSource::Reading reading;
  if (account.source != nullptr) reading = account.source->read(static_cast<tally_space>(space));
  reading.allocated += account.allocated.get();
  reading.freed += account.freed.get();
  reading.moved += account.moved.get();
  account.peak.raise_to(reading.peak_bytes);
  return reading;
}

// A collected space's footprint falls only in a collection, so sampling just before each one misses none of its peaks.
// This asks no source, and so gives the sums a lower bound.
void Books::raise_peaks(const CollectedCounts& footprints) const noexcept {
  std::uint64_t heap = 0;
  for (std::size_t space = 0; space < kCollectedSpaces; ++space) {
    accounts_[space].peak.raise_to(footprints[space].bytes);
    heap += footprints[space].bytes;
  }
  const Account& metadata = accounts_[TALLY_SPACE_METADATA];
  heap_peak_.raise_to(heap);
  total_peak_.raise_to(heap + (metadata.allocated.get() - metadata.freed.get()).bytes);
}

// Sources are slow to read, but a footprint is never above what is committed. That gives each sum a ceiling, and a
// sample is due only when one has risen a step above where it was at any earlier sample.
bool Books::is_sample_due(const CollectedCounts& footprints) const noexcept {
  std::uint64_t heap = 0;
  std::uint64_t non_heap = 0;
  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    (is_heap_space(space) ? heap : non_heap) +=
        is_collected_space(space) ? footprints[space].bytes : accounts_[space].committed.get();
  }
  const std::uint64_t step =
      std::max(kSampleStepBytes, source_records_.load(std::memory_order_relaxed) * kSampleStepBytesPerRecord);
  const bool heap_rose = heap_ceiling_.try_raise_by(step, heap);
  const bool non_heap_rose = non_heap_ceiling_.try_raise_by(step, non_heap);
  return total_ceiling_.try_raise_by(step, heap + non_heap) || heap_rose || non_heap_rose;
}

// The collected spaces and the metadata are left to the samples that collections take.
void Books::sample_peaks_if_due(tally_space changing) const noexcept {
  if (is_collected_space(changing) || changing == TALLY_SPACE_METADATA) return;
  if (is_sample_due(lock_.read([&] { return footprints(); }))) static_cast<void>(snapshot());
}

void Books::record_collection(const CollectedCounts& kept, bool full) noexcept {
  const CollectedCounts before = footprints();
  if (is_sample_due(before) || full) static_cast<void>(snapshot());
  write([&] {
    raise_peaks(before);
    for (std::size_t space = 0; space < kCollectedSpaces; ++space) {
      check(kept[space].bytes <= before[space].bytes && kept[space].objects <= before[space].objects,
            "a collection keeps no more than there was; --gc-verify names the bad reference");
      accounts_[space].freed.add(before[space] - kept[space]);
      if (full) accounts_[space].live.set(kept[space]);
    }
  });
}

void Books::record_moves(Count moved) noexcept {
  if (moved.objects != 0) write([&] { accounts_[TALLY_SPACE_OBJECT].moved.add(moved); });
}

tally_stats Books::snapshot() const noexcept {
  snapshot_lines_.prefetch();
  tally_stats stats{};
  lock_.read([&] {
    stats.limit_bytes = limit();
    const CollectedCounts collected = allocated();
    for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
      const Account& account = accounts_[space];
      tally_space_stats& out = stats.spaces[space];
      const auto put = [](Count count, std::uint64_t& bytes, std::uint64_t& objects) {
        bytes = count.bytes;
        objects = count.objects;
      };
      const CountSource::Reading reading = read_account(space);
      const Count in = space < kCollectedSpaces ? collected[space] : reading.allocated;
      const Count freed = reading.freed;
      put(in, out.allocated_bytes, out.allocated_objects);
      put(freed, out.freed_bytes, out.freed_objects);
      put(in - freed, out.footprint_bytes, out.footprint_objects);
      put(reading.moved, out.moved_bytes, out.moved_objects);
      put(account.live.get(), out.live_bytes, out.live_objects);
      out.committed_bytes = account.committed.get();
    }
    return true;
  });

  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    tally_space_stats& out = stats.spaces[space];
    out.peak_bytes = accounts_[space].peak.raise_to(out.footprint_bytes);
    tally_space_stats& subtotal = is_heap_space(space) ? stats.heap : stats.non_heap;
    add_to(subtotal, out);
    subtotal.peak_bytes = std::max(subtotal.peak_bytes, out.peak_bytes);
  }
  add_to(stats.total, stats.heap);
  add_to(stats.total, stats.non_heap);
  // A sum has been at least as high as any of its parts, even if no sample caught it then.
  stats.heap.peak_bytes = heap_peak_.raise_to(std::max(stats.heap.peak_bytes, stats.heap.footprint_bytes));
  stats.non_heap.peak_bytes =
      non_heap_peak_.raise_to(std::max(stats.non_heap.peak_bytes, stats.non_heap.footprint_bytes));
  stats.total.peak_bytes =
      total_peak_.raise_to(std::max({stats.heap.peak_bytes, stats.non_heap.peak_bytes, stats.total.footprint_bytes}));
  return stats;
}

}  // namespace tally
