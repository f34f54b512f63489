#include "gc/handles.h"

#include <mutex>

namespace tally {

tally_handle* Handles::try_create(std::uint64_t word, bool encoded) noexcept {
  const std::scoped_lock lock(mutex_);
  tally_handle* handle = records_.try_create();
  if (handle == nullptr) return nullptr;
  handle->encoded.store(encoded, std::memory_order_relaxed);             // Relaxed: see `set`.
  std::atomic_ref(handle->word).store(word, std::memory_order_release);  // Release: pairs with `tally_handle_get`.
  written_.push_front(*handle);
  return handle;
}

// The flags are relaxed: only a stopped world acts on them, and the lock settles who lists the handle.
void Handles::set(tally_handle& handle, std::uint64_t word, bool encoded) noexcept {
  records_.expect_own(handle, "a handle");
  handle.encoded.store(encoded, std::memory_order_relaxed);
  std::atomic_ref(handle.word).store(word, std::memory_order_release);  // Release: pairs with `tally_handle_get`.
  if (handle.written.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(mutex_);
  if (handle.written.exchange(true, std::memory_order_relaxed)) return;
  settled_.remove(handle);
  written_.push_front(handle);
}

void Handles::destroy(tally_handle& handle) noexcept {
  records_.expect_own(handle, "a handle");
  const std::scoped_lock lock(mutex_);
  (handle.written.load(std::memory_order_relaxed) ? written_ : settled_).remove(handle);
  records_.destroy(handle);
}

void Handles::visit(tally_visitor& visitor) noexcept {
  const auto visit_one = [&](tally_handle& handle) {
    if (handle.word != 0) visitor.visit(&visitor, &handle.word, 1, handle.encoded.load(std::memory_order_relaxed));
  };
  written_.for_each(visit_one);
  if (!visitor.young) settled_.for_each(visit_one);
}

void Handles::forget_writes() noexcept {
  written_.for_each([&](tally_handle& handle) {
    handle.written.store(false, std::memory_order_relaxed);
    written_.remove(handle);
    settled_.push_front(handle);
  });
}

}  // namespace tally
