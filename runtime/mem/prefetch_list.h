#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/address.h"

namespace tally {

// The cache lines that a reader is about to visit. Reached through linked lists they would miss one after another;
// prefetched from here, they miss together. Relaxed throughout: a wrong or missing entry costs only time.
class PrefetchList {
 public:
  // From any thread. Lines past the list's room are left out.
  void add(const void* start, std::size_t bytes) noexcept {
    const Address first = Address::of(start);
    for (Address line = first.align_down(kCacheLineBytes); line < first + bytes; line = line + kCacheLineBytes) {
      for (std::atomic<std::uintptr_t>& entry : lines_) {
        std::uintptr_t listed = entry.load(std::memory_order_relaxed);
        if (listed == 0 && entry.compare_exchange_strong(listed, line.bits, std::memory_order_relaxed)) break;
        if (listed == line.bits) break;
      }
    }
  }

  void prefetch() const noexcept {
    for (const std::atomic<std::uintptr_t>& entry : lines_) {
      const Address line{entry.load(std::memory_order_relaxed)};
      if (!line) return;
      __builtin_prefetch(line.as());
    }
  }

 private:
  std::array<std::atomic<std::uintptr_t>, 128> lines_{};  // Enough for eight threads in every space.
};

}  // namespace tally
