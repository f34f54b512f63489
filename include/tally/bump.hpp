// Arenas and frame stacks for C++. bump.h gives the rules. Each must end before its heap does.
#pragma once

#include <tally/bump.h>

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// As a `memory_resource` it throws `std::bad_alloc`, as containers require, and `deallocate` does nothing.
class Arena final : public std::pmr::memory_resource, impl::Pinned {
 public:
  explicit Arena(tally_heap* heap) noexcept : arena_(heap != nullptr ? tally_arena_new(heap) : nullptr) {}
  explicit Arena(Heap& heap) noexcept : Arena(heap.get()) {}
  explicit operator bool() const noexcept { return arena_ != nullptr; }
  tally_arena* get() const noexcept { return arena_.get(); }

  [[nodiscard, gnu::always_inline]] void* try_allocate(std::size_t size, std::size_t alignment = 8) noexcept {
    return tally_arena_alloc_aligned(get(), size, alignment);
  }
  // Null on failure. No destructor will run.
  template <class T, class... Arguments>
  [[nodiscard]] T* make(Arguments&&... arguments) {
    void* block = try_allocate(sizeof(T), alignof(T));
    return block == nullptr ? nullptr : ::new (block) T(std::forward<Arguments>(arguments)...);
  }

  tally_mark mark() const noexcept { return tally_arena_mark(get()); }
  void rewind(tally_mark mark) noexcept { tally_arena_rewind(get(), mark); }
  void reset() noexcept { tally_arena_reset(get()); }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    // Most requests need no padding, and so can skip its arithmetic.
    void* block = TALLY_IMPL_LIKELY(alignment <= 8 && *this) ? tally_arena_alloc(get(), size) : nullptr;
    return TALLY_IMPL_LIKELY(block != nullptr) ? block : allocate_or_throw(size, alignment);
  }
  [[gnu::noinline]] void* allocate_or_throw(std::size_t size, std::size_t alignment) {
    void* block = *this ? try_allocate(size, alignment) : nullptr;
    // The null resource does the throwing, so that this header compiles without exceptions.
    return block != nullptr ? block : std::pmr::null_memory_resource()->allocate(1);
  }
  void do_deallocate(void* /*block*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::unique_ptr<tally_arena, impl::Releaser<tally_arena_free>> arena_;
};

class FrameStack {
 public:
  explicit FrameStack(tally_heap* heap, std::size_t max_depth = 0) noexcept
      : frames_(heap != nullptr ? tally_frames_new(heap, max_depth) : nullptr) {}
  explicit FrameStack(Heap& heap, std::size_t max_depth = 0) noexcept : FrameStack(heap.get(), max_depth) {}
  explicit operator bool() const noexcept { return frames_ != nullptr; }
  tally_frames* get() const noexcept { return frames_.get(); }

  [[nodiscard, gnu::always_inline]] void* push(std::size_t size) noexcept { return tally_frames_push(get(), size); }
  [[gnu::always_inline]] void pop(const void* frame) noexcept { tally_frames_pop(get(), frame); }
  std::size_t depth() const noexcept { return tally_frames_depth(get()); }

  tally_mark mark() const noexcept { return tally_frames_mark(get()); }
  void rewind(tally_mark mark) noexcept { tally_frames_rewind(get(), mark); }

 private:
  std::unique_ptr<tally_frames, impl::Releaser<tally_frames_free>> frames_;
};

// Frees, at the end of a scope, what an Arena or a FrameStack gave out during it.
template <class Bump>
class [[nodiscard]] RewindScope : impl::Pinned {
 public:
  explicit RewindScope(Bump& bump) noexcept : bump_(bump), mark_(bump.mark()) {}
  ~RewindScope() { bump_.rewind(mark_); }

 private:
  Bump& bump_;
  tally_mark mark_;
};

}  // namespace api
}  // namespace tally
