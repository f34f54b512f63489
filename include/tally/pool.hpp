// The `manual` and `internal` spaces in C++. pool.h gives the full rules. Nothing here collects.
#pragma once

#include <tally/pool.h>

#include <cstddef>
#include <memory_resource>

namespace tally {
inline namespace api {

// One of the two spaces, with a label for all that is allocated through this object. It owns nothing, and a copy of it
// may free its blocks. The `memory_resource` function `allocate` throws `std::bad_alloc`, as containers need.
class Pool final : public std::pmr::memory_resource {
 public:
  Pool(tally_heap* heap, tally_space space, tally_type label = 0) noexcept
      : pool_(heap != nullptr ? tally_pool_open(heap, space) : nullptr), label_(label) {}
  explicit operator bool() const noexcept { return pool_ != nullptr; }
  tally_pool* get() const noexcept { return pool_; }

  [[nodiscard]] void* try_allocate(std::size_t size, std::size_t alignment = TALLY_POOL_ALIGNMENT) const noexcept {
    return alignment <= TALLY_POOL_ALIGNMENT ? tally_pool_alloc(pool_, size, label_)
                                             : tally_pool_alloc_aligned(pool_, size, alignment, label_);
  }
  [[nodiscard]] void* try_reallocate(void* block, std::size_t old_size, std::size_t new_size) const noexcept {
    return tally_pool_realloc(pool_, block, old_size, new_size, label_);
  }
  void release(void* block, std::size_t size, std::size_t alignment = TALLY_POOL_ALIGNMENT) const noexcept {
    if (alignment <= TALLY_POOL_ALIGNMENT) {
      tally_pool_free(pool_, block, size);
    } else {
      tally_pool_free_aligned(pool_, block, size, alignment);
    }
  }
  void trim() const noexcept { tally_pool_trim(pool_); }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    void* block = pool_ != nullptr ? try_allocate(size, alignment) : nullptr;
    // The null resource does the throwing, so that this header compiles without exceptions too.
    return block != nullptr ? block : std::pmr::null_memory_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override { release(block, size, alignment); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  tally_pool* pool_;
  tally_type label_;
};

}  // namespace api
}  // namespace tally
