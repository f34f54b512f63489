#pragma once

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "base/address.h"
#include "base/address_filter.h"
#include "trace/messages.h"

namespace tally::trace {

class Semaphore {
 public:
  Semaphore() noexcept { sem_init(&semaphore_, 0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void post() noexcept { sem_post(&semaphore_); }
  // May return early.
  void wait_for(std::uint64_t ns) noexcept;

 private:
  sem_t semaphore_{};
};

// What a message does when the queue is short of room.
enum class Urgency : std::uint8_t {
  kYields,  // It is dropped while a quarter of the batches are still free, which keeps those for frees.
  kTries,   // It is dropped when none is.
  kWaits,
};

struct Sender {
  std::uint32_t session, number;
  std::uint64_t time_us;
};

// A fixed pool of batches that all threads fill together, and that the writer empties in turn. A message takes its
// place with one compare-and-swap, and that place is its order in the trace: so a free that is sent before its memory
// is let go precedes the next allocation there, on whichever thread.
//
// It outlives its traces, so that stopping one need not wait for the threads. A message that comes too late has an old
// session in its seal, and the next writer skips it.
class Queue {
 public:
  // `session` is the recorder's, and zero while no trace is running. Throws bad_alloc.
  explicit Queue(const std::atomic<std::uint32_t>& session) : session_(session) {
    if (!words_) throw std::bad_alloc();
  }

  // False if it was dropped, or its session is over.
  template <class Body>
  [[gnu::always_inline]] bool try_send(const Sender& sender, Urgency urgency, const Body& body,
                                       std::string_view tail = {}) noexcept {
    const std::size_t bytes = sizeof(Envelope) + Envelope::kBodyBytes<Body> + tail.size();
    const auto words = static_cast<std::uint16_t>(divide_up(bytes, kWordBytes));
    Envelope* const envelope = try_reserve(words, urgency, sender.session);
    if (envelope == nullptr) return false;
    envelope->time_us = sender.time_us;
    envelope->sender = sender.number;
    new (envelope + 1) Body(body);
    if (!tail.empty()) {
      std::memcpy(reinterpret_cast<char*>(envelope + 1) + Envelope::kBodyBytes<Body>, tail.data(), tail.size());
    }
    seal(*envelope, {Body::kKind, static_cast<std::uint8_t>(words * kWordBytes - bytes), words, sender.session});
    return true;
  }

  [[nodiscard]] bool is_half_full() const noexcept {
    // Relaxed: a guess will do.
    return reserved_.load(std::memory_order_relaxed) - emptied_.load(std::memory_order_relaxed) > kWords / 2;
  }
  [[nodiscard]] bool is_of_this_process() const noexcept { return getpid() == process_; }
  void wake_writer() noexcept { doorbell_.post(); }

  // Release, with the acquire in `take_losses`: the news of a lost free follows its block's allocation.
  void count_loss(LossKind kind, std::uint64_t count = 1) noexcept {
    losses_[std::to_underlying(kind)].fetch_add(count, std::memory_order_release);
  }
  [[nodiscard]] Lost take_losses() noexcept;

  // For the one writer. Null if the next message is not there yet.
  [[nodiscard]] const Envelope* front() noexcept {
    const Envelope* envelope = at(read_);
    // Acquire: pairs with `seal`.
    return std::atomic_ref(words_[read_ % kWords]).load(std::memory_order_acquire) != 0 ? envelope : nullptr;
  }
  void pop() noexcept {
    read_ += at(read_)->seal.words;
    if (read_ % kBatchWords == 0) recycle_batch();
  }
  // When `front` has given null. A message that is still being written rings no bell, and may hold up others that have.
  void sleep_for(std::uint64_t ns) noexcept {
    constexpr std::uint64_t kBriefNs = 100'000;
    doorbell_.wait_for(reserved_.load(std::memory_order_relaxed) != read_ ? std::min(ns, kBriefNs) : ns);
  }

  // The sampled blocks that the VM frees by hand. Senders add them, and the writer removes them.
  AddressFilter sampled;

 private:
  static constexpr std::size_t kBatchWords = 128 * kKiB / kWordBytes;
  static constexpr std::size_t kWords = 16 * kBatchWords;
  static constexpr std::size_t kPrefetchWords = 64;

  Envelope* at(std::uint64_t position) noexcept { return reinterpret_cast<Envelope*>(&words_[position % kWords]); }

  static void seal(Envelope& envelope, Envelope::Seal seal) noexcept {
    // Release: publishes the message to `front`.
    std::atomic_ref(reinterpret_cast<std::uint64_t&>(envelope))
        .store(std::bit_cast<std::uint64_t>(seal), std::memory_order_release);
  }

  // The common case: there is room in a batch that has been begun, and so has been recycled.
  Envelope* try_reserve(std::size_t words, Urgency urgency, std::uint32_t session) noexcept {
    std::uint64_t start = reserved_.load(std::memory_order_relaxed);
    // Acquire and release: the thread that began the batch passes on its sight of the writer's zeros.
    if ((start - 1) % kBatchWords + words < kBatchWords && urgency != Urgency::kYields &&
        reserved_.compare_exchange_strong(start, start + words, std::memory_order_acq_rel)) [[likely]] {
      __builtin_prefetch(at(start + kPrefetchWords), 1);
      return at(start);
    }
    return try_reserve_slowly(words, urgency, session);
  }
  Envelope* try_reserve_slowly(std::size_t words, Urgency urgency, std::uint32_t session) noexcept;
  void recycle_batch() noexcept;

  const std::atomic<std::uint32_t>& session_;
  const pid_t process_ = getpid();
  // From `calloc`, so that a trace with few events touches few of the pages.
  const std::unique_ptr<std::uint64_t[], void (*)(void*)> words_{
      static_cast<std::uint64_t*>(std::calloc(kWords, kWordBytes)), std::free};
  alignas(kCacheLineBytes) Semaphore doorbell_;
  std::array<std::atomic<std::uint64_t>, kLossKinds> losses_{};
  // Positions count words, and never wrap. emptied_ <= read_ <= reserved_ <= emptied_ + kWords.
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> reserved_ = 0;
  alignas(kCacheLineBytes) std::atomic<std::uint64_t> emptied_ = 0;
  alignas(kCacheLineBytes) std::uint64_t read_ = 0;
};

}  // namespace tally::trace
