#pragma once

#include <cstdint>

namespace tally {

enum class TriggerKind : std::uint8_t {
  kAdaptive,   // --gc-trigger=adaptive
  kGrowth,     // --gc-trigger=growth[:SIZE]: full, whenever the footprint has grown by `amount` bytes.
  kOccupancy,  // --gc-trigger=occupancy[:PERCENT]: full, whenever the footprint reaches `amount` percent of the limit.
  kEvery,      // --gc-trigger=every:N: after each `amount` allocations of a thread.
  kNever,      // --gc-trigger=never: only on request and at the limit.
};

struct TriggerConfig {
  TriggerKind kind = TriggerKind::kAdaptive;
  std::uint64_t amount = 0;
};

enum class NurseryMode : std::uint8_t { kAuto, kInPlace, kCopying, kNone };

struct GcConfig {
  // Bare --gc-stress: collect at every allocation at first, then ever more rarely, so that any program finishes.
  static constexpr std::uint64_t kStressThinning = UINT64_MAX;
  static constexpr std::uint64_t kMinLimitBytes = std::uint64_t{1} << 20;
  static constexpr std::uint64_t kMaxLimitBytes = std::uint64_t{1} << 48;  // The address space.
  static constexpr unsigned kMaxThreads = 64;

  std::uint64_t limit_bytes = 0;  // 0: see Allowance.
  unsigned threads = 0;           // The collecting thread included. 0: by the CPUs allowed.
  TriggerConfig trigger;
  NurseryMode nursery = NurseryMode::kAuto;
  std::uint64_t stress_interval = 0;  // 0: off.
  bool verify = false;
  std::uint64_t idle_period_ns = 1'000'000'000;  // 0: off.
};

}  // namespace tally
