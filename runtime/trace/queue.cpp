#include "trace/queue.h"

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <thread>

#include "base/os.h"

namespace tally::trace {

void Semaphore::wait_for(std::uint64_t ns) noexcept {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  const std::uint64_t until_ns = monotonic_ns() + ns;
  const timespec until{static_cast<time_t>(until_ns / kSecond), static_cast<long>(until_ns % kSecond)};
  sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &until);
}

Lost Queue::take_losses() noexcept {
  Lost lost{};
  for (std::size_t kind = 0; kind < kLossKinds; ++kind) {
    lost.counts[kind] = losses_[kind].exchange(0, std::memory_order_acquire);
  }
  return lost;
}

Envelope* Queue::try_reserve_slowly(std::size_t words, Urgency urgency, std::uint32_t session) noexcept {
  const std::size_t most_words = urgency == Urgency::kYields ? kWords / 4 * 3 : kWords;
  for (;;) {
    std::uint64_t before = reserved_.load(std::memory_order_relaxed);
    const std::uint64_t start = before % kBatchWords + words > kBatchWords ? round_up(before, kBatchWords) : before;
    // Acquire: pairs with `recycle_batch`.
    if (start + words <= emptied_.load(std::memory_order_acquire) + most_words) {
      // Acquire and release: see `try_reserve`.
      if (!reserved_.compare_exchange_weak(before, start + words, std::memory_order_acq_rel)) continue;
      if (start != before) seal(*at(before), {Kind::kPadding, 0, static_cast<std::uint16_t>(start - before), 0});
      if (start % kBatchWords == 0) wake_writer();
      return at(start);
    }
    // A child that `_Fork` or `clone` made has run no handler, and has no writer. Acquire: a sender who finds
    // that the writer has failed goes on to read why.
    if (urgency != Urgency::kWaits || session_.load(std::memory_order_acquire) != session || !is_of_this_process()) {
      return nullptr;
    }
    const int host_errno = errno;
    wake_writer();
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    errno = host_errno;
  }
}

void Queue::recycle_batch() noexcept {
  std::fill_n(&words_[(read_ - kBatchWords) % kWords], kBatchWords, 0);
  emptied_.store(read_, std::memory_order_release);  // Release: a sender's stores come after these zeros.
}

}  // namespace tally::trace
