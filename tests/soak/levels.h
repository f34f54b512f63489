// What the kernel says that this process holds, and whether that has stayed flat.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tally::soak {

struct Levels {
  static Levels now();
  [[nodiscard]] std::string text() const;

  std::uint64_t resident_bytes, mappings, threads, descriptors;
};

// `cycles` has a reading from the same point of each cycle, and at least six. The first third are for warming up.
// Gives the names of the levels whose median over the last third is above that over the middle one, or nothing.
std::string risen_levels(std::span<const Levels> cycles);

}  // namespace tally::soak
