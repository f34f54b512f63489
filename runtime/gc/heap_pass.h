#pragma once

#include <atomic>

#include "gc/heap_state.h"
#include "gc/helpers.h"

namespace tally {

// A pass over every object of a swept heap, which the collector's threads share by the chunk and by the slice.
class HeapPass : private Helpers::Job {
 public:
  enum class Threads : std::uint8_t { kOne, kAll };

  HeapPass(const HeapPass&) = delete;
  HeapPass& operator=(const HeapPass&) = delete;

 protected:
  HeapPass(HeapState& heap, Helpers& helpers) noexcept : heap_(heap), helpers_(helpers) {}
  ~HeapPass() = default;

  void run_pass(Threads threads) noexcept;

  virtual void visit_chunk(RegionChunk& chunk) noexcept = 0;
  // Of a humongous object that has slots.
  virtual void visit_slice(Address object, Bits::Run words, const Layout& layout) noexcept = 0;

  HeapState& heap_;

 private:
  void help(Tracer& /*tracer*/) noexcept override { take_shares(); }
  void take_shares() noexcept;

  Helpers& helpers_;
  std::atomic<std::size_t> next_share_ = 0;
};

}  // namespace tally
