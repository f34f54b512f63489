#pragma once

#include <tally/guest.h>

#include <cstdint>
#include <string>

namespace tally {

// A bound that is set on the whole process from outside.
struct MemoryBound {
  std::uint64_t bytes = UINT64_MAX;
  tally_limit_source source = TALLY_LIMIT_PHYSICAL_MEMORY;
  std::string path{};
};

// The tightest bounds of the process's control groups and their ancestors, in either version.
struct CgroupBounds {
  MemoryBound memory;
  unsigned cpus = UINT32_MAX;  // The quota, rounded up.
};

// Reads /proc and the cgroup mounts under `root`, which is empty but in tests. A file that is missing or makes no sense
// bounds nothing. Throws bad_alloc, and as `read_kernel_file` does.
[[nodiscard]] CgroupBounds read_cgroup_bounds(const std::string& root);

}  // namespace tally
