#pragma once

#include <tally/stats.h>

#include <algorithm>
#include <atomic>
#include <memory_resource>
#include <mutex>
#include <vector>

#include "base/waiting.h"
#include "gc/census.h"
#include "gc/layout.h"
#include "mem/metadata.h"
#include "mem/thread_counters.h"

namespace tally {

// The registered types, and what the collector has kept of each.
class TypeTable {
 public:
  static constexpr tally_type kMostTypes = 1U << 20;

  explicit TypeTable(Metadata& metadata) noexcept : metadata_(metadata), layouts_(&metadata), records_(&metadata) {}
  TypeTable(const TypeTable&) = delete;
  TypeTable& operator=(const TypeTable&) = delete;
  ~TypeTable();

  // One thread at a time, and not during a collection. Zero when out of memory.
  [[nodiscard]] tally_type try_add(const char* name, const Layout& layout) noexcept;

  // From any thread. Relaxed: whoever gave the caller a type also ordered its registration.
  [[nodiscard]] tally_type count() const noexcept { return count_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has(tally_type type) const noexcept { return type - 1 < count(); }
  [[nodiscard]] Layout layout(tally_type type) const noexcept;
  [[nodiscard]] tally_type_stats stats(tally_type type) const noexcept;

  // During a collection. Indexed by type.
  [[nodiscard]] const Layout* layouts() const noexcept { return layouts_.data(); }
  [[nodiscard]] const Layout& layout_of(Address object) const noexcept { return layouts_[Header::of(object).type()]; }

  [[nodiscard]] bool has_callbacks() const noexcept {
    return std::ranges::any_of(layouts_, [](const Layout& layout) { return layout.trace != nullptr; });
  }

  struct Kept {
    Count all;
    std::uint64_t bulk_bytes = 0;  // In the `object` space, going by each type's mean size.
  };

  // Adds up what every census has kept, by type and in total. Readers see the old figures or the new.
  template <class Censuses>
  Kept record_kept(Censuses& censuses, bool full) noexcept {
    const std::scoped_lock lock(mutex_);
    if (full) {
      for (Record& record : records_) record = {.name = record.name};
    }
    Kept total;
    censuses([&](Census& census) {
      census.drain([&](tally_type type, Count count, const FixedCounts& fixed) {
        Record& record = records_[type];
        record.kept += count;
        record.fixed.humongous += fixed.humongous;
        record.fixed.non_movable += fixed.non_movable;
        if (full) record.live += count;
        total.all += count;
        const Count movable = count - fixed.humongous - fixed.non_movable;
        if (layouts_[type].is_bulk(movable)) total.bulk_bytes += movable.bytes;
      });
    });
    return total;
  }

  // Calls `visit(name, kept by space)` for each type that has kept anything, and then `then()`. No collection books its
  // survivors in between, so a snapshot taken by `then` has a footprint that holds them all. Both may throw.
  template <class Visit, class Then>
  void read_kept(Visit visit, Then then) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, live, kept, fixed] : records_) {
      if (kept.objects == 0) continue;
      visit(name, CollectedCounts{kept - fixed.humongous - fixed.non_movable, fixed.humongous, fixed.non_movable});
    }
    then();
  }

 private:
  struct Record {
    char* name = nullptr;
    Count live{}, kept{};
    FixedCounts fixed{};  // Of `kept`.
  };

  Metadata& metadata_;
  mutable BriefMutex mutex_;
  std::atomic<tally_type> count_ = 0;
  std::pmr::vector<Layout> layouts_;
  std::pmr::vector<Record> records_;
};

}  // namespace tally
