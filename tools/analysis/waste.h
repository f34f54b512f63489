// Memory that is held while it is not in use, as the trace's access events show.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/block_clock.h"

namespace tally::tool {

enum class WasteKind : std::uint8_t { kEarlyAllocation, kLateFree, kIdle, kNeverUsed };
inline constexpr std::array<std::string_view, 4> kWasteNames{"early allocation", "late free", "long idleness",
                                                             "never used"};

struct WasteOptions {
  Nanoseconds gap = 10'000'000;      // A wait this long is waste, whatever else happened in it.
  std::uint64_t idle_events = 3000;  // So is a wait between two accesses with more events than this in it.
  bool all_types = false;
};

struct Waste {
  PlaceId site{};
  WasteKind kind{};
  std::int64_t blocks = 0;
  std::int64_t bytes = 0;
  double byte_seconds = 0;
  std::uint64_t example = 0;  // The id of the block with the worst wait.
  double example_byte_seconds = 0;

  void add(const Waste& other);
};

class WasteFinder final : public BlockClock {
 public:
  explicit WasteFinder(WasteOptions options) : options_(options) {}

  void on_blocks(std::span<const BlockEvent> events) override;

  [[nodiscard]] bool saw_accesses() const { return accessed_.size() != 0; }

  // After the read, worst first. A VM may report accesses to some types only, so a type that has none is left out.
  [[nodiscard]] std::vector<Waste> ranked(const Trace& trace, const SiteMap& map) const;

 private:
  struct LastAccess {
    Moment moment;
    std::uint64_t event_number = 0;
    bool has_idled = false;
  };

  void access(const BlockEvent& event);
  void end(const BlockEvent& event);
  void add(WasteKind kind, const BlockEvent& event, Nanoseconds wait, bool counts_block = true);

  WasteOptions options_;
  HashMap<std::uint64_t, LastAccess> used_;                       // By id: the live blocks that have been accessed.
  std::array<Table<OriginId, Waste>, kWasteNames.size()> waste_;  // Most traces fill only one of them.
  Table<OriginId, std::uint8_t> accessed_;
  std::uint64_t event_number_ = 0;
  std::uint64_t newest_at_last_free_ = 0;
};

}  // namespace tally::tool
