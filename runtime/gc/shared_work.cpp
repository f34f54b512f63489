#include "gc/shared_work.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/race_point.h"

namespace tally {

// With the lock held. Sequentially consistent, for the Waiter.
void SharedWork::publish() noexcept {
  const bool has_tasks = !regions_.empty() || !humongous_.empty();
  status_.store({.has_tasks = has_tasks,
                 .alone = active_ == 1 && !has_tasks,
                 .hungry = idle_ != 0 && !has_tasks,
                 .over = active_ == 0 && !has_tasks});
  if (idle_ != 0) waiter_.wake_all();
}

void SharedWork::begin() noexcept {
  const std::scoped_lock lock(mutex_);
  active_ = 1;
  idle_ = 0;
  publish();
}

void SharedWork::add(std::span<const Address> objects, bool concurrent) noexcept {
  LinkedList<Region, &Region::next_pending> regions;
  for (const Address object : objects) {
    std::uint64_t& word = chunk_logged_bits(object).word_of(chunk_bit(object));
    const std::uint64_t mask = Bits::mask_of(chunk_bit(object));
    // Sequentially consistent with `collect`: either it sees the bit, or this sees the flag that it cleared.
    if (concurrent) {
      std::atomic_ref(word).fetch_or(mask);
    } else {
      word |= mask;
    }
    Region& region = Region::of(object);
    if (!region.pending.load() && !region.pending.exchange(true)) regions.push_front(region);
  }
  race_point(RacePoint::kSteal);
  const std::scoped_lock lock(mutex_);
  regions.drain([&](Region& region) { regions_.push_front(region); });
  publish();
}

void SharedWork::add(Humongous& humongous, std::size_t words) noexcept {
  const std::scoped_lock lock(mutex_);
  humongous.unscanned_words = words;
  humongous_.push_front(humongous);
  publish();
}

std::size_t SharedWork::collect(Region& region, std::span<Address> out) noexcept {
  race_point(RacePoint::kSteal);
  region.pending.store(false);
  race_point(RacePoint::kSteal);
  const Bits pending = region.logged_bits();
  const Address start = region.start();
  std::size_t count = 0;
  for (std::size_t first = 0; first < kRegionWords; first += Bits::kPerWord) {
    const std::atomic_ref word(pending.word_of(first));
    if (word.load() == 0) continue;
    const bool last = count + 2 * Bits::kPerWord > out.size();
    for (std::uint64_t bits = word.exchange(0); bits != 0; bits &= bits - 1) {
      out[count++] = start + (first + std::countr_zero(bits)) * kWordBytes;
    }
    if (last && count != 0) {
      add(out.subspan(--count, 1), true);  // Lists the region again.
      break;
    }
  }
  return count;
}

// Regions come first, which keeps the pending bits few.
SharedWork::Task SharedWork::pop_task() noexcept {
  if (!regions_.empty()) return {.region = regions_.pop_front()};
  Humongous& humongous = *humongous_.front();
  const std::size_t end = humongous.unscanned_words;
  humongous.unscanned_words = (end - 1) / kSliceWords * kSliceWords;
  if (humongous.unscanned_words == 0) humongous_.pop_front();
  return {.humongous = &humongous, .words = {humongous.unscanned_words, end}};
}

std::optional<SharedWork::Task> SharedWork::take() noexcept {
  race_point(RacePoint::kSteal);
  std::unique_lock lock(mutex_);
  --active_;
  ++idle_;
  return wait_for_task(lock);
}

std::optional<SharedWork::Task> SharedWork::take_first() noexcept {
  std::unique_lock lock(mutex_);
  ++idle_;
  return wait_for_task(lock);
}

std::optional<SharedWork::Task> SharedWork::wait_for_task(std::unique_lock<BriefMutex>& lock) noexcept {
  while (regions_.empty() && humongous_.empty()) {
    publish();
    if (active_ == 0) return std::nullopt;
    lock.unlock();
    waiter_.wait_until(Waiter::kSpins, [&] {
      const Status status = status_.load();
      return status.has_tasks || status.over;
    });
    race_point(RacePoint::kSteal);
    lock.lock();
  }
  --idle_;
  ++active_;
  const Task task = pop_task();
  publish();
  return task;
}

}  // namespace tally
