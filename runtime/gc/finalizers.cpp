#include "gc/finalizers.h"

#include <mutex>

namespace tally {

tally_finalizer* Finalizers::try_add(Address object, tally_finalize_fn finalize, void* data) noexcept {
  const std::scoped_lock lock(mutex_);
  tally_finalizer* finalizer = records_.try_create();
  if (finalizer == nullptr) return nullptr;
  *finalizer = {{.object = object, .client = this}, finalize, data};
  table_.add(*finalizer);
  return finalizer;
}

void Finalizers::cancel(tally_finalizer& finalizer) noexcept {
  records_.expect_own(finalizer, "a finalizer");
  const std::scoped_lock lock(mutex_);
  if (finalizer.client != nullptr) {
    table_.remove(finalizer);
  } else {
    dequeue(finalizer);
  }
  records_.destroy(finalizer);
}

std::optional<tally_finalizer> Finalizers::take() noexcept {
  if (queued() == 0) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  auto* first = static_cast<tally_finalizer*>(oldest_);
  if (first == nullptr) return std::nullopt;
  const tally_finalizer copy = *first;
  dequeue(*first);
  records_.destroy(*first);
  return copy;
}

void Finalizers::queue_all() noexcept {
  const std::scoped_lock lock(mutex_);
  table_.drop_all(*this);
}

// The count has one writer at a time: the holder of the lock, or a collector.
void Finalizers::died(WeakEntry& entry) noexcept {
  entry.client = nullptr;
  queue_.push_front(entry);
  if (oldest_ == nullptr) oldest_ = &entry;
  queued_.store(queued() + 1, std::memory_order_relaxed);
}

void Finalizers::dequeue(WeakEntry& entry) noexcept {
  if (&entry == first_settled_) first_settled_ = entry.next;
  if (&entry == oldest_) oldest_ = entry.previous;
  queue_.remove(entry);
  queued_.store(queued() - 1, std::memory_order_relaxed);
}

void Finalizers::visit(tally_visitor& visitor, bool only_recent) noexcept {
  const WeakEntry* const end = only_recent ? first_settled_ : nullptr;
  for (WeakEntry* entry = queue_.front(); entry != end; entry = entry->next) {
    visitor.visit(&visitor, &entry->object.bits, 1, false);
  }
}

void Finalizers::note_collection() noexcept { first_settled_ = queue_.front(); }

}  // namespace tally
