// The `external` space for C++. external.h gives the rules.
#pragma once

#include <tally/external.h>

#include <cstddef>
#include <memory>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// Declares bytes for its lifetime, which may end on any thread, but before the heap's does.
class [[nodiscard]] ExternalBytes {
 public:
  ExternalBytes() = default;
  ExternalBytes(MutatorRef self, std::size_t bytes) noexcept
      : heap_(tally_external_declare(self.get(), bytes) == TALLY_OK ? tally_heap_of(self.get()) : nullptr, {bytes}) {}
  explicit operator bool() const noexcept { return heap_ != nullptr; }

 private:
  struct Retract {
    void operator()(tally_heap* heap) const noexcept { tally_external_retract(heap, bytes); }
    std::size_t bytes;
  };
  std::unique_ptr<tally_heap, Retract> heap_;
};

// Hands `resource`, which holds `bytes`, to `owner`: a pointer, a Root or a Handle. It is deleted when the owner dies,
// under the rules of `tally_release_fn`. On failure this gives null, and `resource` stays the caller's.
template <class T>
[[nodiscard]] tally_external* tie_external(MutatorRef self, const auto& owner, std::size_t bytes,
                                           std::unique_ptr<T>& resource) noexcept {
  const tally_release_fn release = [](void* data) {
    std::default_delete<T>()(static_cast<std::remove_extent_t<T>*>(data));
  };
  tally_external* tie = tally_external_tie(self.get(), impl::address(owner), bytes, release, resource.get());
  if (tie != nullptr) static_cast<void>(resource.release());
  return tie;
}

}  // namespace api
}  // namespace tally
