#pragma once

#include <tally/weak.h>

#include <mutex>

#include "base/waiting.h"
#include "gc/weak_table.h"
#include "mem/slab.h"

// Its object is null once that has died.
struct tally_weak : tally::WeakEntry {};

namespace tally {

class WeakHandles final : private WeakClient {
 public:
  WeakHandles(Backing& backing, WeakTable& table) noexcept : records_(backing), table_(table) {}

  // For running mutators. Null at the limit.
  [[nodiscard]] tally_weak* try_create(Address object) noexcept {
    const std::scoped_lock lock(mutex_);
    tally_weak* weak = records_.try_create();
    if (weak == nullptr) return nullptr;
    *weak = {{.object = object, .client = this}};
    table_.add(*weak);
    return weak;
  }

  void destroy(tally_weak& weak) noexcept {
    records_.expect_own(weak, "a weak handle");
    const std::scoped_lock lock(mutex_);
    if (weak.object) table_.remove(weak);
    records_.destroy(weak);
  }

 private:
  void died(WeakEntry& entry) noexcept override { entry.object = {}; }

  BriefMutex mutex_;  // Taken before the table's.
  Slab<tally_weak> records_;
  WeakTable& table_;
};

}  // namespace tally
