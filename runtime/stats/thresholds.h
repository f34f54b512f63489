#pragma once

#include <tally/monitor.h>

#include <cstdint>
#include <functional>

#include "base/fork_gate.h"
#include "base/linked_list.h"
#include "mem/metadata.h"

struct tally_threshold {
  explicit tally_threshold(const tally_threshold_info& wanted) noexcept : info(wanted) {}

  tally_threshold_info info;
  bool is_raised = false;
  std::uint64_t seen_peak_bytes = 0;
  tally_threshold* next = nullptr;
};

namespace tally {

// Null if there is none.
[[nodiscard]] const char* problem_with(const tally_threshold_info& info) noexcept;

// Compares snapshots with the VM's thresholds, and makes the calls.
class Thresholds {
 public:
  explicit Thresholds(Metadata& metadata) noexcept : metadata_(metadata) {}
  Thresholds(const Thresholds&) = delete;
  Thresholds& operator=(const Thresholds&) = delete;
  ~Thresholds();

  // Takes over a threshold that was created in the metadata.
  void add(tally_threshold& threshold, const tally_stats& now) noexcept;
  void remove(tally_threshold& threshold) noexcept;

  // Says whether any threshold is left.
  bool check(const std::function<tally_stats()>& take_snapshot) noexcept;

 private:
  [[nodiscard]] bool call_first_crossed(const tally_stats& now) noexcept;

  Metadata& metadata_;
  ForkSafe<std::recursive_mutex> mutex_;  // Held during the callbacks, which may remove thresholds.
  LinkedList<tally_threshold> thresholds_;
  bool is_checking_ = false;
};

}  // namespace tally
