#pragma once

#include <cstddef>

#include "base/address.h"
#include "base/fork_gate.h"
#include "base/os.h"
#include "base/timer.h"

namespace tally {

// Has the kernel zero pages on the timer's thread, shortly before a growing heap needs them. It changes no byte, so the
// heap may begin to use them meanwhile.
class Prefaulter {
 public:
  explicit Prefaulter(Os& os) noexcept : os_(os) {}

  // Replaces any earlier request. Nothing happens if there is no thread for it.
  void request(Address start, std::size_t bytes) noexcept;
  // Comes before pages go back to the OS: afterwards, none of the request becomes resident.
  void cancel() noexcept;

 private:
  bool serve() noexcept;

  Os& os_;
  Mutex mutex_;  // Held while the kernel works.
  Address start_{};
  std::size_t bytes_ = 0;
  PeriodicTask task_{[this] { return serve(); }};  // Last, so that it ends first.
};

}  // namespace tally
