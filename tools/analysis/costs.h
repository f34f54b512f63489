#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/trace.h"

namespace tally::tool {

// Each figure adds up over origins, and may be negative in a diff. What is allocated and never freed is
// `leaked + suppressed + uncollected`.
struct Costs {
  std::int64_t allocations = 0;
  std::int64_t bytes = 0;
  std::int64_t temporary = 0;  // Allocations that the very next event freed.
  std::int64_t peak = 0;       // Bytes held when the whole trace first reached its peak.
  std::int64_t leaked = 0;     // Bytes.
  std::int64_t leaked_blocks = 0;
  std::int64_t suppressed = 0;   // Bytes.
  std::int64_t uncollected = 0;  // Bytes in collected spaces that no full collection has judged.
  std::int64_t copied = 0;       // Bytes that the collector or a reallocation moved, once for each move.
  std::int64_t survived = 0;     // Blocks that their first collection kept.
  std::int64_t died_young = 0;   // Blocks that their first collection freed.
  std::int64_t freed_blocks = 0;
  double lifetimes = 0;  // Nanoseconds, summed over the freed blocks.

  Costs& operator+=(const Costs& other);
  [[nodiscard]] Costs operator-() const;
  [[nodiscard]] bool is_zero() const;
};

struct CostKind {
  std::string_view name;  // On the command line.
  std::string_view json_name;
  std::int64_t Costs::* member;
  bool is_bytes;

  [[nodiscard]] std::int64_t of(const Costs& costs) const { return costs.*member; }
};

inline constexpr auto kCostKinds = std::to_array<CostKind>({
    {"allocations", "allocations", &Costs::allocations, false},
    {"bytes", "allocated_bytes", &Costs::bytes, true},
    {"temporary", "temporary", &Costs::temporary, false},
    {"peak", "peak_bytes", &Costs::peak, true},
    {"leaked", "leaked_bytes", &Costs::leaked, true},
    {"leaked-blocks", "leaked_blocks", &Costs::leaked_blocks, false},
    {"suppressed", "suppressed_bytes", &Costs::suppressed, true},
    {"uncollected", "uncollected_bytes", &Costs::uncollected, true},
    {"copied", "copied_bytes", &Costs::copied, true},
    {"survived", "survived_blocks", &Costs::survived, false},
    {"died-young", "died_young_blocks", &Costs::died_young, false},
    {"freed-blocks", "freed_blocks", &Costs::freed_blocks, false},
});

[[nodiscard]] inline bool is_known(const CostKind& kind, const Run& run) {
  return kind.member != &Costs::temporary || run.knows_temporary();
}

// Throws a usage error that lists the names.
[[nodiscard]] const CostKind& cost_kind(std::string_view name);

inline Costs& Costs::operator+=(const Costs& other) {
#pragma GCC unroll 16
  for (const CostKind& kind : kCostKinds) this->*kind.member += kind.of(other);
  lifetimes += other.lifetimes;
  return *this;
}

}  // namespace tally::tool
