#pragma once

#include <tally/base.h>

#include <cinttypes>

#include "base/error.h"
#include "gc/heap_state.h"
#include "mem/books.h"

namespace tally {

// Explains why a space outside the collected heap refused `size` bytes.
[[gnu::cold]] inline tally_status fail_no_room(const Books& books, tally_space space, std::size_t size) noexcept {
  const char* name = tally_space_name(space);
  if (size > books.limit()) {
    return fail(TALLY_ERROR_OUT_OF_MEMORY,
                "out of memory: %zu bytes in the `%s` space are more than the limit of %" PRIu64 " bytes", size, name,
                books.limit());
  }
  constexpr std::size_t kMostOverhead = 68 * kKiB;  // Rounding to the largest page, and a few records.
  return fail(TALLY_ERROR_OUT_OF_MEMORY,
              "out of memory: no room for %zu bytes in the `%s` space, with %" PRIu64 " of the limit's %" PRIu64
              " bytes in use%s",
              size, name, books.committed(), books.limit(),
              books.available(Draw::kOrdinary) > size + kMostOverhead ? "; the OS refused more" : "");
}

// From a thread that need be no mutator. Null, with the last error set, on failure.
template <class Record>
Record* try_create_record(HeapState& heap, const char* what, const auto& wanted) noexcept {
  const auto no_collection = heap.world.exclude_collection();
  auto* record = heap.metadata.try_create<Record>(wanted);
  if (record == nullptr) fail_no_record(what);
  return record;
}

}  // namespace tally
