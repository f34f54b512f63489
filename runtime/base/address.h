#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace tally {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kWordBytes = 8;
inline constexpr std::size_t kLeastPageBytes = 4096;  // Every page size is a multiple of it.
inline constexpr std::size_t kHugePageBytes = 2 * kMiB;
inline constexpr std::size_t kCacheLineBytes = 64;

constexpr std::size_t divide_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return divide_up(value, unit) * unit; }
constexpr std::uint64_t saturating_sub(std::uint64_t a, std::uint64_t b) { return a > b ? a - b : 0; }

// Every cast between pointers and integers goes through here. Trivial, so that arrays of them cost no page until used.
struct Address {
  std::uintptr_t bits;

  static Address of(const void* pointer) { return {reinterpret_cast<std::uintptr_t>(pointer)}; }
  template <class T = void>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(bits);  // NOLINT(performance-no-int-to-ptr)
  }

  // `alignment` is a power of two.
  [[nodiscard]] constexpr Address align_down(std::size_t alignment) const { return {bits & ~(alignment - 1)}; }
  [[nodiscard]] constexpr std::size_t offset_in(std::size_t alignment) const { return bits & (alignment - 1); }

  constexpr explicit operator bool() const { return bits != 0; }
  friend constexpr auto operator<=>(Address, Address) = default;
  friend constexpr Address operator+(Address at, std::size_t bytes) { return {at.bits + bytes}; }
  friend constexpr Address operator-(Address at, std::size_t bytes) { return {at.bits - bytes}; }
  friend constexpr std::size_t operator-(Address high, Address low) { return high.bits - low.bits; }
};

}  // namespace tally
