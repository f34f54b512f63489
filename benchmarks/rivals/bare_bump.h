// A bump allocator that counts nothing as it allocates, or counts the usual way, with shared atomics.
//
// It borrows Tally's buffers, so that memory, buffer sizes and collections are the same as Tally's, and only the inline
// path differs. That is why it reaches into the mutator's private fields, as no VM should.
#pragma once

#include <atomic>

#include "rivals/tally_rival.h"

namespace tally::bench {

class BorrowedBuffer {
 public:
  static constexpr std::size_t kObjectSize = 32;  // The only size, so that the count follows from the bytes.

  explicit BorrowedBuffer(tally_mutator* self) : self_(self) {}

  [[gnu::always_inline]] void* allocate(Request request) {
    std::uintptr_t start = cursor_;
    std::uintptr_t next = start + kObjectSize;
    if (next > limit_) [[unlikely]]
      return refill(request);
    cursor_ = next;
    tally_impl_prefetch_ahead(start);
    auto* object = reinterpret_cast<tally_word*>(start);
    object[0] = tally_impl_header_word(request.type, kObjectSize);
    if (request.fill == Fill::kZeroed) __builtin_memset(object + 1, 0, kObjectSize - sizeof(tally_header));
    return object;
  }

  // Books what was allocated. It must come before any call that may collect.
  void give_back() {
    if (cursor_ == 0) return;
    // Relaxed, here and in `refill`: as in tally_impl_alloc.
    std::uint64_t word = __atomic_load_n(&self_->impl_cursor, __ATOMIC_RELAXED);
    std::uint64_t bytes = cursor_ - (word >> TALLY_IMPL_COUNT_BITS);
    __atomic_store_n(&self_->impl_cursor, word + (bytes << TALLY_IMPL_COUNT_BITS) + bytes / kObjectSize,
                     __ATOMIC_RELAXED);
    cursor_ = limit_ = 0;
  }

 private:
  [[gnu::noinline]] void* refill(Request request) {
    give_back();
    void* object = TallyMutator{self_}.allocate(request, kObjectSize);
    cursor_ = __atomic_load_n(&self_->impl_cursor, __ATOMIC_RELAXED) >> TALLY_IMPL_COUNT_BITS;
    limit_ = __atomic_load_n(&self_->impl_limit, __ATOMIC_RELAXED) >> TALLY_IMPL_COUNT_BITS;
    return object;
  }

  std::uintptr_t cursor_ = 0, limit_ = 0;
  tally_mutator* self_;
};

enum class Counting : std::uint8_t { kNone, kSharedAtomics };

template <Counting kCounting>
struct BumpMutator : TallyMutator {
  struct alignas(64) Counters {
    std::atomic<std::uint64_t> bytes, objects;
  };
  static inline Counters shared;

  [[gnu::always_inline]] void* allocate(Request request, std::size_t size) const {
    if (size != BorrowedBuffer::kObjectSize) fail("the bare bump allocator has one object size");
    if constexpr (kCounting == Counting::kSharedAtomics) {
      // Relaxed: the cheapest order, since nothing is published through them.
      shared.bytes.fetch_add(size, std::memory_order_relaxed);
      shared.objects.fetch_add(1, std::memory_order_relaxed);
    }
    return buffer->allocate(request);
  }

  BorrowedBuffer* buffer;
};

}  // namespace tally::bench
