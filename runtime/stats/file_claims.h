// What becomes of the contents of a file that has just been opened for appending. Files belong to the process, not to a
// heap, and an advisory lock tells other processes. Pipes and devices are left alone. Each may throw bad_alloc.
#pragma once

#include <string>
#include <system_error>

namespace tally {

// Empties it, unless this process has written to it before or another has it open for the same purpose.
[[nodiscard]] std::error_code claim_shared(int descriptor, const std::string& path);

// Empties it. Fails with EWOULDBLOCK while another has it so.
[[nodiscard]] std::error_code claim_exclusive(int descriptor);

// The same, but what an earlier heap of this process wrote there is first copied aside: "vm.tally" to
// "vm.heap-1.tally", or the first such name that is free. Stderr hears of a path's first copy, and of any that fails.
[[nodiscard]] std::error_code claim_after_earlier_heaps(int descriptor, const std::string& path);

}  // namespace tally
