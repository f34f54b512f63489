#include "mem/prefaulter.h"

#include <mutex>
#include <utility>

namespace tally {

void Prefaulter::request(Address start, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  start_ = start;
  bytes_ = task_.try_start(os_, /*period_ns=*/1) ? bytes : 0;
}

void Prefaulter::cancel() noexcept {
  const std::scoped_lock lock(mutex_);
  bytes_ = 0;
}

bool Prefaulter::serve() noexcept {
  const std::scoped_lock lock(mutex_);
  if (bytes_ != 0) os_.prefault(start_, std::exchange(bytes_, 0));
  return false;
}

}  // namespace tally
