#pragma once

#include <cstdint>

#include "base/address.h"

namespace tally {

// From `start` to `start + span`, both included, modulo 2^64: so a span of all ones takes in everything.
struct AddressRange {
  static constexpr std::uintptr_t kEverything = UINTPTR_MAX;

  Address start{};
  std::uintptr_t span = kEverything;

  [[nodiscard]] bool contains(Address address) const { return address - start <= span; }
};

// It holds no address that an object can have.
inline constexpr AddressRange kNowhere{{1}, 0};

}  // namespace tally
