#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "base/os.h"
#include "mem/count.h"
#include "support/test_heap.h"

namespace tally::test {

// Out of line, since one file cannot see both the library's internal names and those of tally.hpp.
OwnedHeap make_heap_on(Os& os);

// What a space's books should say.
struct ModelBooks {
  void allocate(std::uint64_t bytes) {
    allocated += Count::one(bytes);
    peak = std::max(peak, (allocated - freed).bytes);
  }
  void free(std::uint64_t bytes) { freed += Count::one(bytes); }

  [[nodiscard]] testing::AssertionResult match(const tally_heap* heap, tally_space space) const {
    const tally_space_stats real = tally_space_stats_read(heap, space);
    const std::array got = {real.allocated_bytes, real.allocated_objects, real.freed_bytes, real.freed_objects,
                            real.peak_bytes};
    const std::array wanted = {allocated.bytes, allocated.objects, freed.bytes, freed.objects, peak};
    if (got == wanted && real.footprint_bytes <= real.committed_bytes) return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(got) << " against " << testing::PrintToString(wanted)
                                       << ", with " << real.committed_bytes << " committed";
  }

  Count allocated, freed;
  std::uint64_t peak = 0;
};

inline constexpr std::array<std::size_t, 4> kAbsurdSizes = {SIZE_MAX, SIZE_MAX - 7, SIZE_MAX / 2,
                                                            (std::size_t{1} << 48) + 32};

}  // namespace tally::test
