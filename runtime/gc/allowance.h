#pragma once

#include <cstdint>

#include "base/cgroup.h"
#include "base/os.h"
#include "gc/config.h"

namespace tally {

// What a new heap may use of the machine.
struct Allowance {
  // Throws bad_alloc, or system_error if the limit is left to a container that it cannot look at.
  [[nodiscard]] static Allowance find(const Os& os, const GcConfig& config);

  std::uint64_t limit_bytes;
  MemoryBound bound;  // That the limit comes from.
  unsigned cpus;
};

}  // namespace tally
