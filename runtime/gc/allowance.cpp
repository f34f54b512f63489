#include "gc/allowance.h"

#include <algorithm>
#include <system_error>

namespace tally {
namespace {

// The process also needs its code, stacks and `malloc`, and the kernel charges a container for page tables and files.
std::uint64_t share_of_container(std::uint64_t bytes) {
  return bytes - std::min<std::uint64_t>(bytes / 4, std::max<std::uint64_t>(1024 * kMiB, bytes / 32));
}

// Address space goes faster than memory. Chunks are reserved whole, and a new thread takes its stack and 64 MiB for
// `malloc`, a quarter of a small allowance.
std::uint64_t share_of_address_space(std::uint64_t unmapped_bytes) {
  return unmapped_bytes - std::min<std::uint64_t>(unmapped_bytes / 2, unmapped_bytes / 8 + 96 * kMiB);
}

}  // namespace

Allowance Allowance::find(const Os& os, const GcConfig& config) {
  CgroupBounds cgroup;
  try {
    cgroup = os.cgroup_bounds();
  } catch (const std::system_error&) {
    if (config.limit_bytes == 0) throw;  // A guess could be more than the container allows.
  }
  const unsigned cpus = std::min(os.allowed_cpus(), cgroup.cpus);
  if (config.limit_bytes != 0) return {config.limit_bytes, {config.limit_bytes, TALLY_LIMIT_FLAG}, cpus};

  const std::uint64_t physical = os.physical_bytes();
  Allowance tightest{physical, {physical, TALLY_LIMIT_PHYSICAL_MEMORY}, cpus};
  const auto consider = [&](std::uint64_t share, const MemoryBound& cause) {
    if (share < tightest.limit_bytes) tightest = {std::max(share, GcConfig::kMinLimitBytes), cause, cpus};
  };
  if (cgroup.memory.bytes <= physical) consider(share_of_container(cgroup.memory.bytes), cgroup.memory);
  if (const std::uint64_t addresses = os.address_space_limit(); addresses != UINT64_MAX) {
    consider(share_of_address_space(saturating_sub(addresses, os.mapped_bytes())), {addresses, TALLY_LIMIT_RLIMIT_AS});
  }
  return tightest;
}

}  // namespace tally
