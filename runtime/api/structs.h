// The API's structs grow at the end, so each crosses with the size that the caller's headers gave it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace tally {

// The caller's struct may be older and shorter than the library's, or newer and longer.

template <class Struct>
Struct copy_in(const Struct* theirs, std::size_t size) noexcept {
  Struct ours{};
  std::memcpy(&ours, theirs, std::min(size, sizeof ours));
  return ours;
}

// A newer struct is understood only if it leaves the fields that this library does not know at their defaults.
template <class Struct>
bool has_unknown_fields(const Struct* theirs, std::size_t size) noexcept {
  const auto* bytes = reinterpret_cast<const unsigned char*>(theirs);
  return std::any_of(bytes + std::min(size, sizeof(Struct)), bytes + size,
                     [](unsigned char byte) { return byte != 0; });
}

template <class Struct>
void copy_out(const Struct& ours, Struct* theirs, std::size_t size) noexcept {
  std::memset(theirs, 0, size);
  std::memcpy(theirs, &ours, std::min(size, sizeof ours));
}

}  // namespace tally
