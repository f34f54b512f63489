// Allocators whose user frees each object as it dies. They have no limit and no pauses.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "rivals/rival.h"

namespace tally::bench {

struct GlibcMutator : PlainMutator {
  static constexpr bool kFreesByHand = true;

  static void* allocate(Request request, std::size_t size) {
    return allocated(request.fill == Fill::kZeroed ? std::calloc(1, size) : std::malloc(size));
  }
  static void release(void* object) { std::free(object); }
};

struct Glibc {
  explicit Glibc(const HeapSettings&) {}
  static void with_mutator(auto body) { body(GlibcMutator{}); }
};

// Linking mimalloc would replace `malloc` for every rival, so it is loaded privately. A call through one of these
// pointers costs what a call into any shared library does.
struct MimallocMutator : PlainMutator {
  static constexpr bool kFreesByHand = true;
  static inline void* (*mi_malloc)(std::size_t) = nullptr;
  static inline void* (*mi_zalloc)(std::size_t) = nullptr;
  static inline void (*mi_free)(void*) = nullptr;

  static void* allocate(Request request, std::size_t size) {
    return allocated(request.fill == Fill::kZeroed ? mi_zalloc(size) : mi_malloc(size));
  }
  static void release(void* object) { mi_free(object); }
};

struct Mimalloc {
  explicit Mimalloc(const HeapSettings&);
  static void with_mutator(auto body) { body(MimallocMutator{}); }
};

// Not a rival: it follows the bytes that one thread has live, with the sizes that they have in Tally.
struct MeterMutator : PlainMutator {
  using Header = SizedHeader;
  static constexpr bool kFreesByHand = true;
  struct Reading {
    std::uint64_t live_bytes = 0;
    std::uint64_t peak_bytes = 0;
  };

  void* allocate(Request request, std::size_t size) const {
    void* object = GlibcMutator::allocate(request, size);
    static_cast<Header*>(object)->size = size;
    reading->live_bytes += size;
    reading->peak_bytes = std::max(reading->peak_bytes, reading->live_bytes);
    return object;
  }
  void release(void* object) const {
    reading->live_bytes -= static_cast<Header*>(object)->size;
    std::free(object);
  }

  Reading* reading;
};

}  // namespace tally::bench
