// What programs keep from one step to the next.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/block_clock.h"

namespace tally::tool {

struct StepOptions {
  std::uint64_t warm_up = 1;  // Steps whose blocks are exempt, since they fill caches.
  std::uint64_t grace = 0;    // Further steps that a block may live.
};

struct Outliving {
  PlaceId site{};
  std::int64_t blocks = 0;
  std::int64_t bytes = 0;
  std::int64_t never_freed = 0;  // Bytes.
  std::uint64_t example = 0;     // The id of the largest block.
  std::uint64_t example_size = 0;

  void add(const Outliving& other);
};

struct Growing {
  struct Point {
    std::uint32_t step;
    std::int64_t bytes;  // Held when that step ended.
  };
  PlaceId site{};
  std::vector<Point> points;

  [[nodiscard]] std::int64_t growth() const { return points.back().bytes - points.front().bytes; }
  [[nodiscard]] std::int64_t growth_per_step() const { return growth() / (points.back().step - points.front().step); }
};

// The last step has no end, so its blocks are never judged.
class StepGrowth final : public BlockClock {
 public:
  explicit StepGrowth(StepOptions options) : options_(options) {}

  void on_blocks(std::span<const BlockEvent> events) override;
  void on_step(const Step& step) override;

  // After the read. Both are in no order.
  [[nodiscard]] std::vector<Outliving> outliving(const SiteMap& map) const;
  [[nodiscard]] std::vector<Growing> growing(const SiteMap& map) const;

 private:
  // Slot N has the change in held bytes from the end of step (N - 1) * stride to that of step N * stride. When the
  // steps outgrow the slots, the stride doubles.
  static constexpr std::size_t kSlots = 65;
  using Changes = std::array<std::int64_t, kSlots>;

  struct Record {
    OriginId origin{};
    Outliving outliving;
    Changes changes{};
    // The further time for which a VM's collector left blocks alone, counting only those that lasted to
    // `lingering_step`.
    Changes lingering{};
    std::uint32_t lingering_step = 0;
  };

  void count(const BlockEvent& event);
  [[nodiscard]] std::size_t slot_of(std::uint32_t step) const { return (step + stride_ - 1) / stride_; }
  [[nodiscard]] bool trusts_lingering() const;
  [[nodiscard]] std::vector<Growing::Point> sample(const Changes& changes) const;

  StepOptions options_;
  std::uint64_t stride_ = 1;
  std::uint32_t last_step_ = 0;
  SparseTable<OriginId, Record> records_;  // Of the origins that have held a block past a step's end.
};

}  // namespace tally::tool
