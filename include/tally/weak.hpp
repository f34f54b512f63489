// Weak handles, weak root callbacks and finalizers for C++. weak.h and finalizer.h give the rules.
#pragma once

#include <tally/finalizer.h>
#include <tally/weak.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// Follows an object without keeping it alive. As with a Handle, the mutator that made it frees it.
template <class T>
class Weak {
 public:
  Weak() = default;
  Weak(MutatorRef owner, T* object) noexcept : weak_(tally_weak_new(owner.get(), object), {owner.get()}) {}

  // Whether there is a handle, whose object may have died.
  explicit operator bool() const noexcept { return weak_ != nullptr; }
  T* get() const noexcept { return weak_ ? static_cast<T*>(tally_weak_get(weak_.get())) : nullptr; }

 private:
  std::unique_ptr<tally_weak, impl::MutatorReleaser<tally_weak_free>> weak_;
};

// Calls `callback(visitor)` for the VM's own weak tables in its lifetime.
template <std::invocable<tally_visitor*> Callback>
class [[nodiscard]] WeakRootCallback
    : public impl::Registration<Callback, tally_visitor*, tally_weak_roots_add, tally_weak_roots_remove> {
 public:
  WeakRootCallback(Heap& heap, Callback callback) : WeakRootCallback::Registration(heap, std::move(callback)) {}
};

// In such a callback: null if the object is dead, or else where it is now.
template <class T>
T* survivor(tally_visitor* visitor, T* object) noexcept {
  return static_cast<T*>(tally_survivor(visitor, object));
}

// Has `finalize(self, object)` queued when `object`, a pointer, a Root or a Handle, becomes unreachable. It is a lambda
// that captures nothing: what it needs belongs in the object. Null on failure.
template <class Finalize>
  requires std::is_empty_v<Finalize>
[[nodiscard]] tally_finalizer* add_finalizer(MutatorRef self, const auto& object, Finalize /*finalize*/) noexcept {
  using Pointer = decltype(impl::address(object));
  const tally_finalize_fn call = [](tally_mutator* runner, void* dead, void* /*data*/) {
    Finalize()(MutatorRef(runner), static_cast<Pointer>(dead));
  };
  return tally_finalizer_add(self.get(), impl::address(object), call, nullptr);
}

// Both may collect, and pass on what a finalizer throws.
inline std::size_t run_finalizers(MutatorRef self, std::size_t most = SIZE_MAX) {
  return tally_finalizers_run(self.get(), most);
}
inline bool drain_finalizers(MutatorRef self) { return tally_finalizers_drain(self.get()); }

}  // namespace api
}  // namespace tally
