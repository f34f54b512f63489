#pragma once

#include <cstdint>

#include "base/os.h"
#include "mem/books.h"
#include "mem/metadata.h"

namespace tally {

// What a space outside the collected heap draws on: the OS, the budget, and room for its own tables.
struct Backing {
  // At the limit these ask the cache to make room.
  [[nodiscard]] bool try_charge(tally_space space, std::uint64_t bytes) const noexcept {
    return try_making_room(bytes, [&] { return books.try_charge(space, bytes, Draw::kOrdinary); });
  }
  [[nodiscard]] bool try_book(tally_space space, std::uint64_t bytes) const noexcept {
    return try_making_room(bytes, [&] { return books.try_book(space, bytes, Draw::kOrdinary); });
  }
  [[nodiscard]] bool try_making_room(std::uint64_t bytes, const auto& attempt) const noexcept {
    if (attempt()) return true;
    if (bytes > books.limit()) return false;
    cache.release_cached(saturating_sub(bytes + books.reserve(), books.available(Draw::kReserve)));
    return attempt();
  }

  // A table that the VM asks for, unlike one that the collector needs, leaves the reserve alone.
  template <class T, class... Arguments>
  [[nodiscard]] T* try_create(Arguments&&... arguments) noexcept {
    if (books.available(Draw::kOrdinary) < sizeof(T)) cache.release_cached(books.reserve());
    if (books.available(Draw::kOrdinary) < sizeof(T)) return nullptr;
    return metadata.try_create<T>(std::forward<Arguments>(arguments)...);
  }

  template <class T>
  void destroy(T& table) noexcept {
    metadata.destroy(table);
  }

  Os& os;
  Books& books;
  MemoryCache& cache;
  Metadata metadata{os, books, nullptr};
};

}  // namespace tally
