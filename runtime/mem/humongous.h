#pragma once

#include <atomic>
#include <cstdint>

#include "base/address.h"
#include "base/bits.h"
#include "mem/page_pool.h"

namespace tally {

// Describes a humongous object, and lies just before it:  | Humongous | object | logged bits |
struct Humongous {
  Humongous* next = nullptr;          // In its generation.
  Humongous* next_pending = nullptr;  // On the tracers' shared list.
  PagePool::Reservation* reservation = nullptr;
  std::size_t run_bytes = 0;
  std::size_t logged_count = 0;      // The words, from the header on, that have a logged bit.
  std::size_t unscanned_words = 0;   // Not handed out to a tracer yet.
  std::atomic<bool> marked = false;  // Stays set from one full collection to the next.
  std::size_t bytes = 0;             // Last, where `tally_size_of` reads it.

  static Humongous& of(Address object) { return *(object - sizeof(Humongous)).as<Humongous>(); }

  [[nodiscard]] Address object() const { return Address::of(this) + sizeof(Humongous); }
  [[nodiscard]] Bits logged_bits() const { return Bits((object() + bytes).as<std::uint64_t>()); }
  [[nodiscard]] PagePool::Run run() const { return {reservation, Address::of(this), run_bytes}; }
};
static_assert(sizeof(Humongous) == kCacheLineBytes && offsetof(Humongous, bytes) + kWordBytes == sizeof(Humongous));

}  // namespace tally
