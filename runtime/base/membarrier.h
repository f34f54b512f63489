#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tally {

inline bool try_membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

// Makes every running thread of the process pass a full fence, unless a sandbox forbids it. It may take milliseconds.
inline void fence_all_threads() noexcept {
  if (try_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) try_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

}  // namespace tally
