#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "gc/census.h"
#include "gc/layout.h"

// How the marker sets the marks of one object, and of a row of them.
namespace tally {

// A series of objects with the same header, as most structures are made of. Working this out once saves the marker a
// third of its instructions, and takes the type table out of the chain of loads that leads from one object to the next.
struct Streak {
  Streak(Header first, const Layout* layouts) noexcept
      : header(first),
        words(first.small_bytes() / kWordBytes),
        extent(Bits::low_mask(words)),
        layout(&layouts[first.type()]),
        slots(*layout, words),
        is_plain(slots.values == 0 && !has_slots_beyond_bitmaps(words, *layout)) {
    if (!first.has(Header::kHashed | Header::kAwaited)) [[likely]]
      return;
    words = first.extent_bytes() / kWordBytes;
    extent = Bits::low_mask(words);
    is_plain = is_plain && !is_unusual();
  }

  [[nodiscard]] bool is_unusual() const noexcept {
    return has_slots_beyond_bitmaps(words, *layout) || header.has(Header::kAwaited) || header.grows_when_moved();
  }

  [[gnu::always_inline]] void add_to(Census& census) const noexcept {
    if (objects == 0) return;
    const Count count{objects * header.small_bytes(), objects};
    census.add(header.type(), count);
    if (header.has(Header::kNonMovable)) census.note_non_movable(header.type(), count);
    if (!header.has(Header::kOld)) census.promoted_bytes += count.bytes;
  }

  Header header;
  std::size_t words;
  std::uint64_t extent;  // A bit for each word.
  const Layout* layout;
  SlotBitmaps slots;
  bool is_plain;  // It has nothing but refs in its bitmap.
  std::uint64_t objects = 0;
};

// Sets the marks of the whole object. False if another tracer was first.
// Relaxed: the marks only pick a winner. Objects do not change under the marker, but for the winner's own header.
template <bool kConcurrent>
[[gnu::always_inline]] inline bool try_claim(std::uint64_t* word, std::uint64_t seen, std::size_t shift,
                                             const Streak& object) {
  const std::uint64_t mask = object.extent << shift;
  const std::size_t words = object.words;
  if constexpr (kConcurrent) {
    while (!std::atomic_ref(*word).compare_exchange_weak(seen, seen | mask, std::memory_order_relaxed)) {
      if ((seen >> shift & 1) != 0) return false;
    }
  } else {
    *word = seen | mask;
  }
  if (shift + words > Bits::kPerWord) [[unlikely]] {
    Bits(word).for_each_word(Bits::kPerWord, shift + words, [](std::uint64_t& next, std::uint64_t rest) {
      if constexpr (kConcurrent) {
        std::atomic_ref(next).fetch_or(rest, std::memory_order_relaxed);
      } else {
        next |= rest;
      }
    });
  }
  return true;
}

// The part of a tracer's stack that a row may use.
struct RowStack {
  Address* top;
  const Address* bottom;
  const Address* nearly_full;
};

struct MarkedRow {
  Address* top;
  std::size_t objects;  // That this tracer was first to mark.
};

// Lists and trees mostly lie in the order in which they are traced, upward or downward. This goes on from `start`,
// which is marked, for as long as the top of the stack is the next object `step` bytes away, with the same header, in
// the same page. Each address is then known before any load, and the marks are set a word at a time.
template <bool kConcurrent>
[[gnu::noinline]] MarkedRow mark_row(Address start, std::ptrdiff_t step, const Streak& like, RowStack stack,
                                     const Decoder& decoder) noexcept {
  constexpr std::size_t kPageWords = kLeastPageBytes / kWordBytes;
  const Address page = start.align_down(kLeastPageBytes);
  const Bits marks(&chunk_marks(page).word_of(chunk_bit(page)));
  const Header header = like.header;
  const SlotBitmaps slots = like.slots;
  Address* top = stack.top;
  const auto push = [&](Edge edge) {
    if (edge.target) *top++ = edge.target;
  };

  // Relaxed, all: as for `try_claim`. Two tracers may scan an object, but the mark of its header picks one to count it.
  std::size_t objects = 0;
  Address last = start;
  do {
    const Address object = last + step;
    const std::size_t word = (object - page) / kWordBytes;
    std::uintptr_t difference = top[-1].bits ^ object.bits;
    asm("" : "+r"(difference));  // Or the compiler may use the stack's copy of the address, and wait for that load.
    if (difference != 0 || word >= kPageWords) break;
    if ((std::atomic_ref(marks.word_of(word)).load(std::memory_order_relaxed) & Bits::mask_of(word)) != 0 ||
        __atomic_load_n(object.as<tally_word>(), __ATOMIC_RELAXED) != header.bits) {
      break;
    }
    __builtin_prefetch((object + 64 * step).as());
    --top;
    slots.visit_refs(object, push);
    slots.visit_values(object, decoder, push);
    last = object;
    ++objects;
  } while (top != stack.bottom && top <= stack.nearly_full);

  const std::size_t first = ((step > 0 ? start + step : last) - page) / kWordBytes;
  const std::size_t end = first + objects * like.words;
  std::array<std::uint64_t, kPageWords / Bits::kPerWord> taken{};
  bool has_lost = false;
  marks.for_each_word(first, end, [&](std::uint64_t& word, std::uint64_t mask) {
    if constexpr (kConcurrent) {
      const std::uint64_t lost = std::atomic_ref(word).fetch_or(mask, std::memory_order_relaxed) & mask;
      const std::size_t index = &word - &marks.word_of(0);
      if (lost == 0 || index >= taken.size()) return;
      taken[index] = lost;
      has_lost = true;
    } else {
      word |= mask;
    }
  });
  if (header.has(Header::kOld) && !has_lost) return {top, objects};

  const std::uint64_t flags = header.bits | like.layout->old_flags;
  for (std::size_t word = first, words = like.words; word < end; word += words) {
    if (has_lost && Bits(taken.data()).test(word)) {
      --objects;
    } else {
      set_flags(page + word * kWordBytes, flags);
    }
  }
  return {top, objects};
}

}  // namespace tally
