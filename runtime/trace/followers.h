#pragma once

#include <utility>
#include <vector>

#include "base/fork_gate.h"
#include "gc/weak_table.h"

namespace tally::trace {

class Probe;

// Reports the moves and deaths of traced objects. A mutator takes entries a handful at a time and fills them with no
// lock. They join the weak table when the next collection begins.
class Followers final : private WeakClient {
 public:
  // One thread's entries. A collection takes back those that are left.
  struct Hand {
    WeakEntry* next = nullptr;
    std::uint64_t round = 0;
  };

  explicit Followers(WeakTable& table) noexcept : table_(table) {}

  // For a running mutator. Throws bad_alloc.
  void follow(Hand& hand, Address object) {
    if (hand.round != round_ || hand.next == nullptr) [[unlikely]]
      deal(hand);
    std::exchange(hand.next, hand.next->next)->object = object;
  }

  // With the world stopped. `probe` is the collecting thread's, or null: then nothing is followed any longer.
  void begin_collection(Probe* probe) noexcept;

 private:
  void deal(Hand& hand);
  void moved(WeakEntry& entry, Address from) noexcept override;
  [[nodiscard]] bool keys_by_address() const noexcept override { return true; }
  void died(WeakEntry& entry) noexcept override;
  void take_back(WeakEntry& entry) noexcept { entry = {.next = std::exchange(spare_, &entry)}; }

  WeakTable& table_;
  // These change only with the world stopped.
  Probe* probe_ = nullptr;
  std::uint32_t session_ = 0;
  std::uint64_t round_ = 1;

  Mutex mutex_;  // For running mutators.
  std::vector<std::vector<WeakEntry>> store_;
  std::vector<WeakEntry*> dealt_;
  WeakEntry* spare_ = nullptr;
};

}  // namespace tally::trace
