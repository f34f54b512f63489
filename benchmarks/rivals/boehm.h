// The Boehm-Demers-Weiser collector, as it comes and at its best. A process can set it up only once.
#pragma once

#include <gc/gc.h>
#include <gc/gc_inline.h>

#include <array>
#include <atomic>
#include <cstring>

#include "rivals/rival.h"

namespace tally::bench {

// Registers the calling thread with the collector, unless it is the main one.
class BoehmThread {
 public:
  BoehmThread();
  BoehmThread(const BoehmThread&) = delete;
  ~BoehmThread();

 private:
  bool registered_here_;
};

// Boehm zeroes only the objects that it scans.
inline void* zero_if_asked(void* object, Request request, std::size_t size) {
  bool must_zero = request.contents == Contents::kPointerFree && request.fill == Fill::kZeroed;
  return must_zero ? std::memset(object, 0, size) : object;
}

struct StockBoehmMutator : PlainMutator {
  static void* allocate(Request request, std::size_t size) {
    void* object = request.contents == Contents::kPointerFree ? GC_MALLOC_ATOMIC(size) : GC_MALLOC(size);
    return zero_if_asked(allocated(object), request, size);
  }
};

// Default settings and no limit.
class StockBoehm {
 public:
  explicit StockBoehm(const HeapSettings& settings);

  static void with_mutator(auto body) {
    BoehmThread thread;
    body(StockBoehmMutator{});
  }
  static std::uint64_t longest_pause_ns();
};

// One thread's free lists, indexed by size in granules. It must live on that thread's stack, where the collector finds
// the `scanned` lists and follows their links. It does not look inside pointer-free objects, so a hook marks those.
struct BoehmFreeLists {
  static constexpr std::size_t kCount = 64;

  BoehmFreeLists();
  BoehmFreeLists(const BoehmFreeLists&) = delete;
  ~BoehmFreeLists();

  std::array<void*, kCount> scanned{};
  std::array<void*, kCount> pointer_free{};
  BoehmFreeLists* next_thread = nullptr;
};

struct TunedBoehmMutator : PlainMutator {
  [[gnu::always_inline]] void* allocate(Request request, std::size_t size) const {
    bool pointer_free = request.contents == Contents::kPointerFree;
    std::size_t granules = (size + GC_GRANULE_BYTES - 1) / GC_GRANULE_BYTES;
    if (granules >= BoehmFreeLists::kCount) [[unlikely]] {
      void* large = pointer_free ? GC_malloc_atomic_ignore_off_page(size) : GC_malloc_ignore_off_page(size);
      return zero_if_asked(allocated(large), request, size);
    }
    void*& list = (pointer_free ? lists->pointer_free : lists->scanned)[granules];
    if (list == nullptr) [[unlikely]] {
      GC_generic_malloc_many(granules * GC_GRANULE_BYTES, pointer_free ? GC_I_PTRFREE : GC_I_NORMAL, &list);
      allocated(list);
    }
    void* object = list;
    std::memcpy(&list, object, sizeof list);
    GC_PREFETCH_FOR_WRITE(list);
    if (pointer_free) {
      // A signal may stop this thread for the hook at any point: the list must move on before the link is overwritten.
      std::atomic_signal_fence(std::memory_order_seq_cst);
    } else {
      std::memset(object, 0, sizeof list);
    }
    return zero_if_asked(object, request, size);
  }

  BoehmFreeLists* lists;
};

// Inline free lists, no interior pointers, no static roots and parallel marking. Given a limit, the whole heap is
// mapped at the start, on huge pages, and never given back.
class TunedBoehm {
 public:
  explicit TunedBoehm(const HeapSettings& settings);

  static void with_mutator(auto body) {
    BoehmThread thread;
    BoehmFreeLists lists;
    body(TunedBoehmMutator{{}, &lists});
  }
  static std::uint64_t longest_pause_ns() { return StockBoehm::longest_pause_ns(); }
};

}  // namespace tally::bench
