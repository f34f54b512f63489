#pragma once

#include <tally/monitor.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory_resource>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/fork_gate.h"
#include "stats/report.h"

struct tally_gauge {
  tally_gauge(std::string_view unit_name, std::pmr::memory_resource* memory) : unit(unit_name, memory) {}

  std::atomic<std::int64_t> value = 0;  // Relaxed: it orders nothing else.
  const std::pmr::string unit;
};

namespace tally {

// The VM's own gauges. None is ever removed, so pointers to them and to their names stay good.
class Gauges {
 public:
  explicit Gauges(std::pmr::memory_resource& memory) noexcept : by_name_(&memory) {}

  // A gauge that exists keeps its unit. Throws bad_alloc.
  tally_gauge& find_or_add(std::string_view name, std::string_view unit) {
    const std::scoped_lock lock(mutex_);
    std::pmr::memory_resource* memory = by_name_.get_allocator().resource();
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    return by_name_.try_emplace(std::pmr::string(name, memory), unit, memory).first->second;
  }

  // Sorted by name.
  [[nodiscard]] std::vector<GaugeReading> read() const {
    const std::scoped_lock lock(mutex_);
    std::vector<GaugeReading> readings;
    readings.reserve(by_name_.size());
    for (const auto& [name, gauge] : by_name_) {
      readings.push_back({name.c_str(), gauge.unit.c_str(), gauge.value.load(std::memory_order_relaxed)});
    }
    return readings;
  }

 private:
  mutable Mutex mutex_;
  std::pmr::map<std::pmr::string, tally_gauge, std::less<>> by_name_;
};

}  // namespace tally
