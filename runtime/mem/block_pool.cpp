#include "mem/block_pool.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>

#include "base/asan.h"
#include "base/check.h"
#include "base/fork_gate.h"
#include "base/linked_list.h"

__thread tally_impl_pool_slot tally_impl_pool_slots[TALLY_IMPL_POOL_SLOTS];

namespace tally {
namespace {

// Lets a thread that exits find its seats, mutator or not. It has no destructor to run: threads may outlive `main`.
constinit struct OpenPools {
  Mutex mutex;  // Taken before any pool's.
  LinkedList<BlockPool> pools;
  std::uint64_t last_serial = 0;
  pthread_key_t thread_key{};
  bool has_thread_key = false;
} open_pools;

// Later destructors of the thread may still free and allocate, and nothing would vacate a new seat.
constinit thread_local bool has_vacated = false;

Count at_least(Count count, Count least) {
  return {std::max(count.bytes, least.bytes), std::max(count.objects, least.objects)};
}

CountSource::ThreadReading holders_counts(const BlockPool::Seat& seat) {
  const CountSource::Reading all = seat.read();
  return {seat.inherited.thread_id, all.allocated - seat.inherited.allocated, all.freed - seat.inherited.freed};
}

}  // namespace

BlockPool::BlockPool(tally_space space, Os& os, Books& books, PoolOwner& owner, bool checks_sizes) noexcept
    : tally_pool{}, terms_{space, books, owner, checks_sizes}, owner_(owner), metadata_(os, books, nullptr) {
  books.set_source(space, *this);
}

BlockPool::~BlockPool() {
  if (shared_ == nullptr) return;
  {
    const std::scoped_lock lock(open_pools.mutex);
    open_pools.pools.pop_first(SIZE_MAX, [&](const BlockPool& pool) { return &pool == this; });
  }
  const Reading all = read(space());
  if (const Count left = all.allocated - all.freed; left.objects != 0) {
    warn("the heap was destroyed with %" PRIu64 " %s (%" PRIu64 " bytes) left in the %s space", left.objects,
         left.objects == 1 ? "block" : "blocks", left.bytes, tally_space_name(space()));
  }
  for (Seat* seat = seats_.exchange(nullptr); seat != nullptr;) {
    seat->trim();
    metadata_.destroy(*std::exchange(seat, seat->next));
  }
}

bool BlockPool::try_open(const Mimalloc& mimalloc) noexcept {
  const std::scoped_lock list_lock(open_pools.mutex);
  const std::scoped_lock lock(mutex_);
  if (shared_ != nullptr) return true;
  if (!open_pools.has_thread_key && pthread_key_create(&open_pools.thread_key, vacate_exiting_thread) != 0) {
    return false;
  }
  open_pools.has_thread_key = true;
  terms_.mimalloc = &mimalloc;
  shared_ = try_add_seat(Ledger::Reserves::kNone);
  if (shared_ == nullptr) return false;
  impl_serial = ++open_pools.last_serial;
  impl_slot = impl_serial % TALLY_IMPL_POOL_SLOTS;
  open_pools.pools.push_back(*this);
  return true;
}

void BlockPool::unseat_all() noexcept {
  if (shared_ != nullptr) divert_inline_path(impl_serial, ++open_pools.last_serial);
}

void BlockPool::set_watch(const std::function<Watch()>& decide) noexcept {
  const std::scoped_lock list_lock(open_pools.mutex);
  const std::scoped_lock lock(mutex_);
  watch_ = decide();
  unseat_all();
  is_watched_.store(watch_.is_on, std::memory_order_release);  // Release: see `is_watched`.
}

BlockPool::Seat* BlockPool::try_add_seat(Ledger::Reserves reserves) noexcept {
  Seat* seat = metadata_.try_create<Seat>(*this, reserves);
  if (seat == nullptr) return nullptr;
  seat->next = first_seat();
  seat->announce_reads(terms_.books);
  terms_.books.expect_reads(&seat->next, sizeof seat->next);
  seats_.store(seat, std::memory_order_release);  // Release: readers see it whole.
  return seat;
}

BlockPool::Seat* BlockPool::seat_of(std::thread::id holder) const noexcept {
  Seat* seat = first_seat();
  while (seat != nullptr && (seat->holder != holder || seat == shared_)) seat = seat->next;
  return seat;
}

BlockPool::Seat* BlockPool::try_seat_this_thread() noexcept {
  // Any value but null makes the key's destructor run.
  if (has_vacated || pthread_setspecific(open_pools.thread_key, &open_pools) != 0) return nullptr;
  const std::scoped_lock lock(mutex_);
  Seat* seat = seat_of(std::this_thread::get_id());
  if (seat == nullptr) {
    seat = seat_of({});
    if (seat == nullptr) seat = try_add_seat(Ledger::Reserves::kKept);
    if (seat == nullptr) return nullptr;
    seat->trim();  // Its peak starts from the pool's footprint of now.
    const Reading before = seat->read();
    seat->holder = std::this_thread::get_id();
    seat->inherited = {static_cast<std::uint64_t>(gettid()), before.allocated, before.freed};
  }
  seat->follow_limit();
  seat->sampled = watch_.sampled;
  if (seat->sampled != nullptr || seat->is_diverted()) seat->set_diverted(seat->sampled != nullptr);
  const bool sees_all = (watch_.is_on && watch_.sampled == nullptr) || asan::is_present();
  tally_impl_pool_slots[impl_slot] = {impl_serial | (sees_all ? kNotInline : 0), seat};
  return seat;
}

void BlockPool::vacate_exiting_thread(void* /*unused*/) noexcept {
  has_vacated = true;
  std::ranges::fill(tally_impl_pool_slots, tally_impl_pool_slot{});
  const std::scoped_lock no_pool_is_destroyed(open_pools.mutex);
  for (BlockPool& pool : open_pools.pools) {
    const std::scoped_lock lock(pool.mutex_);
    if (Seat* seat = pool.seat_of(std::this_thread::get_id())) {
      seat->trim();
      seat->holder = {};
    }
  }
}

void BlockPool::trim_this_thread() noexcept {
  const std::scoped_lock lock(mutex_);
  if (shared_ == nullptr) return;
  if (Seat* seat = seat_of(std::this_thread::get_id())) seat->trim();
  terms_.mimalloc->release_free_pages();
}

void BlockPool::reseat_threads() noexcept {
  const std::scoped_lock list_lock(open_pools.mutex);
  const std::scoped_lock lock(mutex_);  // Or a thread that read the old limit could take the new serial.
  unseat_all();
}

void BlockPool::add_diverted(ThreadWait& wait) const noexcept {
  for (const Seat* seat = first_seat(); seat != nullptr; seat = seat->next) {
    if (seat->holder != std::thread::id() && seat->holder != std::this_thread::get_id()) {
      wait.add(static_cast<pid_t>(seat->inherited.thread_id));
    }
  }
}

void BlockPool::after_fork_in_child() noexcept {
  for (Seat* seat = first_seat(); seat != nullptr; seat = seat->next) {
    if (seat->holder == std::this_thread::get_id()) {
      seat->inherited.thread_id = static_cast<std::uint64_t>(gettid());
    } else {
      seat->holder = {};
    }
  }
}

bool BlockPool::try_learn_labels(Seat& seat) noexcept {
  const std::scoped_lock lock(mutex_);
  if (!try_grow([&] { seat.label_counts.resize(owner_.label_count() + 1); })) return false;
  seat.labels = seat.label_counts.data();
  seat.label_count = seat.label_counts.size();
  return true;
}

// Each ledger is read at one instant, when its blocks are within what it has been charged, so the sum is too.
// A block that passes between threads during the walk may be seen freed and not yet allocated: it had been, though.
CountSource::Reading BlockPool::read(tally_space /*space*/) const noexcept {
  Reading sum;
  for (const Seat* seat = first_seat(); seat != nullptr; seat = seat->next) {
    const Reading part = seat->read();
    sum.allocated += part.allocated;
    sum.freed += part.freed;
    sum.moved += part.moved;
    sum.peak_bytes = std::max(sum.peak_bytes, part.peak_bytes);
  }
  sum.allocated = at_least(sum.allocated, sum.freed);
  return sum;
}

CountSource::ThreadReading BlockPool::read_this_thread(tally_space /*space*/) const noexcept {
  const std::scoped_lock lock(mutex_);
  const Seat* seat = seat_of(std::this_thread::get_id());
  return seat != nullptr ? holders_counts(*seat) : ThreadReading{};
}

void BlockPool::read_threads(tally_space /*space*/, std::vector<ThreadReading>& out) const {
  const std::scoped_lock lock(mutex_);
  for (const Seat* seat = first_seat(); seat != nullptr; seat = seat->next) {
    if (seat->holder != std::thread::id()) out.push_back(holders_counts(*seat));
  }
}

void BlockPool::read_labels(tally_space /*space*/, std::vector<LabelReading>& out) const {
  std::vector<Count> sums;
  {
    const std::scoped_lock lock(mutex_);
    for (const Seat* seat = first_seat(); seat != nullptr; seat = seat->next) {
      sums.resize(std::max(sums.size(), seat->label_counts.size()));
      for (std::size_t label = 1; label < seat->label_counts.size(); ++label) {
        const tally_impl_label_count& count = seat->label_counts[label];
        // Relaxed: see `tally_impl_ledger_count_label`.
        sums[label] +=
            {__atomic_load_n(&count.bytes, __ATOMIC_RELAXED), __atomic_load_n(&count.objects, __ATOMIC_RELAXED)};
      }
    }
  }
  for (tally_type label = 1; label < sums.size(); ++label) {
    if (sums[label].objects != 0) out.push_back({owner_.label_name(label), sums[label]});
  }
}

}  // namespace tally
