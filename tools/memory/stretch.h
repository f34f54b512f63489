#pragma once

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace tally {

// Memory that keeps its contents as it grows. A large one is a mapping of huge pages, which grows with no copy. With
// small pages, faults and misses of the TLB would take a third of the time on a trace with a million stacks.
class Stretch {
 public:
  Stretch() = default;
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;
  ~Stretch() { bytes_ < kHugePageBytes ? std::free(start_) : void(munmap(start_, bytes_)); }

  [[nodiscard]] void* start() const { return start_; }

  // Throws `std::bad_alloc`, and is then as it was.
  void grow_to(std::size_t bytes) {
    if (bytes > bytes_) [[unlikely]] {
      move_to(std::bit_ceil(bytes));
    }
  }

  void swap(Stretch& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(bytes_, other.bytes_);
  }

 private:
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

  [[gnu::noinline]] void move_to(std::size_t bytes) {
    void* larger = bytes < kHugePageBytes ? std::realloc(start_, bytes) : map(bytes);
    if (larger == nullptr) throw std::bad_alloc();
    start_ = larger;
    bytes_ = bytes;
  }

  // As `realloc`.
  [[nodiscard]] void* map(std::size_t bytes) const {
    const bool is_mapped = bytes_ >= kHugePageBytes;
    void* pages = is_mapped ? mremap(start_, bytes_, bytes, MREMAP_MAYMOVE)
                            : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    if (is_mapped) return pages;
    madvise(pages, bytes, MADV_HUGEPAGE);
    if (start_ != nullptr) std::memcpy(pages, start_, bytes_);
    std::free(start_);
    return pages;
  }

  void* start_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace tally
