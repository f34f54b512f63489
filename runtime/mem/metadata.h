#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <new>
#include <utility>

#include "base/os.h"
#include "mem/books.h"

namespace tally {

// Holds free memory that is still charged to the budget, and gives it up on request.
class MemoryCache {
 public:
  virtual void release_cached(std::uint64_t bytes) noexcept = 0;

 protected:
  ~MemoryCache() = default;
};

// The allocator of the `metadata` space: Tally's own tables, booked and charged like anything else.
// As a `memory_resource` it throws `std::bad_alloc`, which callers catch before the API's edge.
class Metadata final : public std::pmr::memory_resource {
 public:
  // At the limit it asks `cache`, if there is one, to make room.
  Metadata(Os& os, Books& books, MemoryCache* cache) noexcept : os_(os), books_(books), cache_(cache) {}

  [[nodiscard]] void* try_allocate(std::size_t bytes) noexcept;
  void release(void* block, std::size_t bytes) noexcept;

  // With no arguments it leaves arrays uninitialised, so that their pages stay untouched.
  template <class T, class... Arguments>
  [[nodiscard]] T* try_create(Arguments&&... arguments) noexcept {
    static_assert(alignof(T) <= kCacheLineBytes);
    void* block = try_allocate(sizeof(T));
    if (block == nullptr) return nullptr;
    if constexpr (sizeof...(Arguments) == 0) {
      return new (block) T;
    } else {
      return new (block) T(std::forward<Arguments>(arguments)...);
    }
  }

  template <class T>
  void destroy(T& object) noexcept {
    std::destroy_at(&object);
    release(&object, sizeof(T));
  }

  // Books memory that the caller obtains by itself.
  [[nodiscard]] bool try_book(std::size_t bytes) noexcept;
  void unbook(std::size_t bytes) noexcept;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override { release(block, bytes); }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Os& os_;
  Books& books_;
  MemoryCache* cache_;
};

// Runs `grow`, which changes containers that live in a Metadata. False if memory ran out.
template <class Grow>
[[nodiscard]] bool try_grow(Grow grow) noexcept {
  try {
    grow();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace tally
