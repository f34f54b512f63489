// The part of Os that tells what the process is allowed, and what it uses.

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/fork_gate.h"
#include "base/kernel_files.h"
#include "base/os.h"

namespace tally {
namespace {

enum ProcessPages : std::uint8_t { kMappedPages, kResidentPages };  // The first words of `statm`.

// Allocates nothing, since reports are wanted most when there is no memory.
std::uint64_t read_pages(ProcessPages which) {
  std::array<char, 64> line;
  return number_at(read_kernel_line("/proc/self/statm", line), which).value_or(0);
}

}  // namespace

std::uint64_t Os::physical_bytes() const noexcept {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * Os::page_bytes();
}

std::uint64_t Os::address_space_limit() const noexcept {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : UINT64_MAX;
}

unsigned Os::allowed_cpus() const noexcept {
  std::array<cpu_set_t, 8> cpus;  // The kernel refuses a mask that is shorter than its own, which may have 8192 bits.
  return sched_getaffinity(0, sizeof cpus, cpus.data()) == 0 ? CPU_COUNT_S(sizeof cpus, cpus.data()) : 1;
}

// Reading them takes longer than all the rest of creating a heap, and a container may be resized. A forked child is
// often put in a group of its own.
CgroupBounds Os::cgroup_bounds() const {
  constexpr std::uint64_t kFreshNs = 60'000'000'000;
  static constinit Mutex mutex;
  static constinit std::uint64_t stale_at_ns = 0;
  static constinit pid_t reader = 0;
  const std::scoped_lock lock(mutex);
  static CgroupBounds& bounds = *new CgroupBounds;  // Never destroyed: a heap may be created while the process exits.
  if (const std::uint64_t now = monotonic_ns(); now >= stale_at_ns || reader != getpid()) {
    bounds = read_cgroup_bounds("");
    reader = getpid();
    stale_at_ns = now + kFreshNs;
  }
  return bounds;
}

std::uint64_t Os::mapped_bytes() const noexcept { return read_pages(kMappedPages) * Os::page_bytes(); }
std::uint64_t Os::resident_bytes() const noexcept { return read_pages(kResidentPages) * Os::page_bytes(); }

}  // namespace tally
