#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

namespace tally {

// A set of addresses that may hold more than was put in, but never less. It takes no lock.
// Relaxed throughout: whatever hands another thread a block also hands it the count.
class AddressFilter {
 public:
  [[nodiscard]] bool may_hold(std::uint64_t address) const noexcept {
    return counts_[index(address)].load(std::memory_order_relaxed) != 0;
  }
  void add(std::uint64_t address) noexcept { change(address, 1); }
  void remove(std::uint64_t address) noexcept { change(address, -1); }
  void clear() noexcept {
    for (auto& count : counts_) count.store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint8_t kStuck = UINT8_MAX;  // A count that has overflowed never falls.

  // Neighbours share a cache line of counts, as they are often freed together.
  static std::uint16_t index(std::uint64_t address) { return address >> 4; }

  void change(std::uint64_t address, int by) noexcept {
    std::atomic<std::uint8_t>& count = counts_[index(address)];
    std::uint8_t now = count.load(std::memory_order_relaxed);
    while (now != kStuck && !count.compare_exchange_weak(now, now + by, std::memory_order_relaxed)) {
    }
  }

  std::array<std::atomic<std::uint8_t>, 1 << 16> counts_{};
};

}  // namespace tally
