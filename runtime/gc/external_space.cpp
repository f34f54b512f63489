#include "gc/external_space.h"

#include <algorithm>
#include <mutex>

#include "base/fork_gate.h"

namespace tally {

void ExternalSpace::unbook(std::uint64_t bytes) noexcept {
  backing_.books.unbook(TALLY_SPACE_EXTERNAL, bytes);
  lower_levels();
}

void ExternalSpace::lower_levels() noexcept {
  const ExternalLevels lowered = levels();
  after_.store(lowered.after, std::memory_order_relaxed);
  live_.store(lowered.live, std::memory_order_relaxed);
}

ExternalLevels ExternalSpace::levels() const noexcept {
  const std::uint64_t now = backing_.books.committed(TALLY_SPACE_EXTERNAL);
  const std::uint64_t after = std::min(now, after_.load(std::memory_order_relaxed));
  return {now, after, std::min(after, live_.load(std::memory_order_relaxed))};
}

void ExternalSpace::note_collection(bool full) noexcept {
  const std::uint64_t now = levels().now;
  after_.store(now, std::memory_order_relaxed);
  if (full) live_.store(now, std::memory_order_relaxed);
}

bool ExternalSpace::try_declare(std::uint64_t bytes) noexcept {
  const fork_gate::Pass no_fork;
  if (!backing_.try_book(TALLY_SPACE_EXTERNAL, bytes)) return false;
  const std::scoped_lock lock(mutex_);
  declared_ += Count::one(bytes);
  return true;
}

bool ExternalSpace::try_retract(std::uint64_t bytes) noexcept {
  const fork_gate::Pass no_fork;
  {
    const std::scoped_lock lock(mutex_);
    const bool may_match = declared_.objects == 1 ? bytes == declared_.bytes : bytes <= declared_.bytes;
    if (declared_.objects == 0 || !may_match) return false;
    declared_ = declared_ - Count::one(bytes);
  }
  unbook(bytes);
  return true;
}

tally_external* ExternalSpace::try_tie(Address owner, std::uint64_t bytes, tally_release_fn release,
                                       void* data) noexcept {
  const fork_gate::Pass no_fork;
  auto* tie = backing_.try_create<tally_external>();
  if (tie == nullptr) return nullptr;
  if (!backing_.try_book(TALLY_SPACE_EXTERNAL, bytes)) {
    backing_.metadata.destroy(*tie);
    return nullptr;
  }
  *tie = {{.object = owner, .client = this}, bytes, release, data};
  weak_.add(*tie);
  return tie;
}

bool ExternalSpace::try_resize(tally_external& tie, std::uint64_t bytes) noexcept {
  const fork_gate::Pass no_fork;
  if (bytes > tie.bytes && !backing_.try_charge(TALLY_SPACE_EXTERNAL, bytes - tie.bytes)) return false;
  backing_.books.record_free(TALLY_SPACE_EXTERNAL, tie.bytes);
  backing_.books.record_allocation(TALLY_SPACE_EXTERNAL, bytes);
  if (bytes < tie.bytes) {
    backing_.books.refund(TALLY_SPACE_EXTERNAL, tie.bytes - bytes);
    lower_levels();
  }
  tie.bytes = bytes;
  return true;
}

void ExternalSpace::untie(tally_external& tie) noexcept {
  const fork_gate::Pass no_fork;
  weak_.remove(tie);
  unbook(tie.bytes);
  backing_.metadata.destroy(tie);
}

// The record leaves the books at once, since the allocation that began this collection may need the room.
void ExternalSpace::died(WeakEntry& entry) noexcept {
  if (!is_ending_) {
    unbook(static_cast<tally_external&>(entry).bytes);
    if (FreeWatcher* watcher = backing_.books.watcher) watcher->freed(TALLY_SPACE_EXTERNAL, Address::of(&entry).bits);
  }
  backing_.metadata.unbook(sizeof(tally_external));
  // Relaxed: every thread that takes from the list is a mutator, so the safepoint orders this.
  entry.next = dead_.load(std::memory_order_relaxed);
  dead_.store(&entry, std::memory_order_relaxed);
}

void ExternalSpace::run_releases() noexcept {
  for (WeakEntry* entry = dead_.exchange(nullptr, std::memory_order_relaxed); entry != nullptr;) {
    auto* tie = static_cast<tally_external*>(std::exchange(entry, entry->next));
    if (tie->release != nullptr) tie->release(tie->data);
    backing_.os.deallocate(tie, sizeof(tally_external));
  }
}

void ExternalSpace::release_all() noexcept {
  is_ending_ = true;
  weak_.drop_all(*this);
  run_releases();
}

}  // namespace tally
