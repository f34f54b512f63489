#pragma once

#include <tally/alloc.h>
#include <tally/object.h>

#include <bit>
#include <cstdint>

#include "base/address.h"
#include "mem/humongous.h"
#include "mem/region.h"

namespace tally {

static_assert(std::endian::native == std::endian::little && sizeof(tally_header) == kWordBytes);

// `tally_header` as one word:  | type: 32 | size: 16 | the VM's: 8 | the collector's: 8 |
// Once an object has been copied, the word is the copy's address plus kForwarded.
struct Header {
  static constexpr std::uint64_t kForwarded = 1;
  static constexpr std::uint64_t kOld = TALLY_IMPL_OLD_BIT;
  static constexpr std::uint64_t kNonMovable = 4;
  // Set with kOld if the type has a trace callback, so that the barrier needs no type table.
  static constexpr std::uint64_t kRememberWhole = 8;
  static constexpr std::uint64_t kHashed = 16;
  static constexpr std::uint64_t kHashStored = 32;  // In a word after the object, which its size leaves out.
  // These two are set only during a collection, and may linger on the dead.
  static constexpr std::uint64_t kHeld = 64;      // It must not move: see HeldObjects.
  static constexpr std::uint64_t kAwaited = 128;  // It is a key: see Ephemerons.

  std::uint64_t bits;

  static Header of(Address object) { return {*object.as<tally_word>()}; }
  static Header make(tally_type type, std::size_t bytes) {
    return {tally_impl_header_word(type, bytes <= TALLY_MAX_SMALL_SIZE ? bytes : 0)};
  }
  static Header forwarding_to(Address copy) { return {copy.bits | kForwarded}; }
  void write_to(Address object) const { *object.as<tally_word>() = bits; }

  [[nodiscard]] bool has(std::uint64_t flags) const { return (bits & flags) != 0; }
  [[nodiscard]] Header with(std::uint64_t flags) const { return {bits | flags}; }
  [[nodiscard]] Address copy() const { return {bits - kForwarded}; }
  [[nodiscard]] tally_type type() const { return static_cast<tally_type>(bits >> 32); }
  // Zero for a humongous object.
  [[nodiscard]] std::size_t small_bytes() const { return static_cast<std::uint16_t>(bits >> 16); }
  [[nodiscard]] bool grows_when_moved() const { return (bits & (kHashed | kHashStored)) == kHashed; }
  // What a small object takes up, and what it would after a move.
  [[nodiscard]] std::size_t extent_bytes() const { return small_bytes() + (has(kHashStored) ? kWordBytes : 0); }
  [[nodiscard]] std::size_t extent_once_moved() const { return small_bytes() + (has(kHashed) ? kWordBytes : 0); }
};

// These touch only the collector's byte, so they do not race with the VM writing its own. Relaxed: a flag publishes
// nothing.
inline std::uint8_t flags_of(Address object) {
  return __atomic_load_n(&object.as<tally_header>()->impl_bits, __ATOMIC_RELAXED);
}
inline void set_flags(Address object, std::uint64_t flags) {
  __atomic_store_n(&object.as<tally_header>()->impl_bits, static_cast<std::uint8_t>(flags), __ATOMIC_RELAXED);
}
inline bool has_flag(Address object, std::uint64_t flag) { return (flags_of(object) & flag) != 0; }
inline std::size_t size_of(Address object) { return tally_size_of(object.as()); }
inline bool is_humongous(Address object) { return object.as<tally_header>()->impl_size == 0; }

// `visit` may clear the marks of the object that it is given, and overwrite its header.
template <class Visit>
void for_each_old_object(const Region& region, Visit visit) {
  region.marks().for_each_run(true, 0, kRegionWords, [&](Bits::Run run) {
    const Address end = region.word_address(run.end);
    for (Address object = region.word_address(run.begin); object < end;) {
      const Header header = Header::of(object);
      visit(object, header);
      object = object + header.extent_bytes();
    }
  });
}

// Needs the allocators sealed, and no young object marked yet. `visit` gives the object's size, which the header of one
// that was copied no longer has.
template <class Visit>
void for_each_young_object(const Region& region, Visit visit) {
  region.marks().for_each_run(false, 0, region.young_end, [&](Bits::Run hole) {
    if (hole.size() * kWordBytes < kMinHoleBytes) return;
    const Address end = region.word_address(hole.end);
    for (Address object = region.word_address(hole.begin); object < end && !row_ends_at(object);) {
      object = object + visit(object, Header::of(object));
    }
  });
}

// Copies a small object, gives the copy `header`, and leaves a forwarding address behind.
inline void move_object(Address from, Address to, Header header) {
  constexpr std::size_t kStep = 16;
  constexpr std::size_t kLongest = 128;  // Beyond which the library's copy is quicker.
  const std::size_t bytes = header.small_bytes();
  if (bytes > kLongest) {
    __builtin_memcpy(to.as(), from.as(), bytes);
  } else if (bytes >= kStep) {
    for (std::size_t done = 0; done + kStep < bytes; done += kStep) {
      __builtin_memcpy((to + done).as(), (from + done).as(), kStep);
      asm("");  // Keeps the compiler from turning the loop back into a call.
    }
    __builtin_memcpy((to + (bytes - kStep)).as(), (from + (bytes - kStep)).as(), kStep);
  }
  header.write_to(to);
  Header::forwarding_to(to).write_to(from);
}

}  // namespace tally
