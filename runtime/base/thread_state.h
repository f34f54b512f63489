#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

namespace tally {

// Waits until other threads of this process have each been seen asleep, or have run for 10 ms or more of their own
// time. Each has then finished any short stretch of code that it was in when it was added, however long it had to wait
// for a CPU or a page.
class ThreadWait {
 public:
  // A thread may be added twice. It may wait for the earlier ones, to make room.
  void add(pid_t thread) noexcept;
  void finish() noexcept;

 private:
  struct Awaited {
    pid_t thread;
    std::uint64_t first_ticks;
  };

  std::array<Awaited, 64> awaited_{};
  std::size_t count_ = 0;
  bool is_blind_ = false;  // Some thread's state could not be read.
};

}  // namespace tally
