#pragma once

#include <atomic>
#include <cstdint>

#include "base/waiting.h"
#include "mem/backing.h"
#include "mem/books.h"
#include "mem/bump_stack.h"
#include "mem/peak.h"

namespace tally {

// The `compiler` or the `frames` space: its stacks, and the sum of their counts. A stack that is given back keeps its
// totals and waits for reuse, so the list only grows and readers walk it without a lock.
class BumpSpace final : public CountSource {
 public:
  BumpSpace(Backing& backing, tally_space kind) noexcept : backing_(backing), kind_(kind) {
    backing.books.set_source(kind, *this);
  }
  BumpSpace(const BumpSpace&) = delete;
  BumpSpace& operator=(const BumpSpace&) = delete;
  ~BumpSpace();

  [[nodiscard]] Backing& backing() const noexcept { return backing_; }
  [[nodiscard]] tally_space kind() const noexcept { return kind_; }

  // From any thread. Null when out of memory.
  [[nodiscard]] BumpStack* try_create(std::uint64_t max_depth) noexcept;
  void destroy(BumpStack& stack) noexcept;
  void free_spares() noexcept;

  // While it is, every allocation and free takes the slow path. `decide` runs under a lock, so the last call wins.
  void set_watched(auto decide) noexcept {
    const std::scoped_lock lock(mutex_);
    is_watched_ = decide();
    if (!is_watched_) return;
    for (BumpStack* stack = newest_; stack != nullptr; stack = stack->links().older) stack->divert();
  }
  // Relaxed: a late sight only delays the tracing.
  [[nodiscard]] bool is_watched() const noexcept { return is_watched_.load(std::memory_order_relaxed); }

  // Comes before a bulk free. Each stack knows its own peak; this looks for the peak of their sum.
  void sample_peak() noexcept;
  [[nodiscard]] Reading read(tally_space space) const noexcept override;

 private:
  Backing& backing_;
  const tally_space kind_;
  std::atomic<BumpStack*> newest_ = nullptr;
  std::atomic<std::uint64_t> stacks_ = 0, sample_requests_ = 0;  // Relaxed: they order nothing.
  Peak peak_;
  std::atomic<bool> is_watched_ = false;
  BriefMutex mutex_;
  BumpStack* idle_ = nullptr;
};

}  // namespace tally
