#pragma once

#include <cstdint>

#include "base/bits.h"
#include "gc/object.h"

namespace tally {

// An object's hash comes from its address until it first moves, and then lies in a word after it.

// A nursery gives out the same addresses again and again, so the region's salt is mixed in.
inline std::uint64_t hash_of_place(Address object, std::uint32_t salt) { return split_mix(object.bits, salt); }

// For a running mutator.
inline std::uint64_t identity_hash_of(Address object) {
  if (is_humongous(object)) return hash_of_place(object, 0);
  const std::uint8_t flags = flags_of(object);
  if ((flags & Header::kHashStored) != 0) return *(object + size_of(object)).as<tally_word>();
  // This is the only flag that mutators set, so a race between two of them loses nothing.
  if ((flags & Header::kHashed) == 0) set_flags(object, flags | Header::kHashed);
  return hash_of_place(object, Region::of(object).salt);
}

// As `move_object`, for an object that may have been hashed. `to` has room for `header.extent_once_moved()`.
inline void move_with_hash(Address from, Address to, Header header) {
  if (header.has(Header::kHashed)) {
    *(to + header.small_bytes()).as<tally_word>() = identity_hash_of(from);
    header = header.with(Header::kHashStored);
  }
  move_object(from, to, header);
}

}  // namespace tally
