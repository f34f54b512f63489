// Pins and identity hashes for C++. identity.h gives the rules.
#pragma once

#include <tally/identity.h>

#include <cstdint>
#include <memory>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// Keeps an object alive and in place. It must end on the thread that made it, while that has not left.
template <class T>
class [[nodiscard]] Pin {
 public:
  Pin() = default;
  Pin(MutatorRef owner, T* object) noexcept
      : object_(tally_pin(owner.get(), object) == TALLY_OK ? object : nullptr, {owner.get()}) {}

  explicit operator bool() const noexcept { return object_ != nullptr; }
  T* get() const noexcept { return object_.get(); }
  T* operator->() const noexcept { return get(); }

 private:
  std::unique_ptr<T, impl::MutatorReleaser<tally_unpin>> object_;
};

// Of a pointer, a Root or a Handle.
std::uint64_t identity_hash(const auto& object) noexcept { return tally_identity_hash(impl::address(object)); }

}  // namespace api
}  // namespace tally
