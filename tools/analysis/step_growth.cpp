#include "analysis/step_growth.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace tally::tool {
namespace {

constexpr std::size_t kFewestStretches = 3;
constexpr std::size_t kMostStretches = 8;

// It rises in three stretches out of four, and in the last to a new height: a cache that has filled up does not.
bool keeps_growing(const std::vector<Growing::Point>& points) {
  if (points.size() <= kFewestStretches) return false;
  const std::size_t stretches = points.size() - 1;
  std::size_t rises = 0;
  for (std::size_t index = 0; index < stretches; ++index) {
    if (points[index].bytes >= points.back().bytes) return false;
    rises += points[index].bytes < points[index + 1].bytes ? 1 : 0;
  }
  return 4 * rises >= 3 * stretches;
}

void accumulate(auto& sums, const auto& more) { std::ranges::transform(sums, more, sums.begin(), std::plus()); }

}  // namespace

void Outliving::add(const Outliving& other) {
  blocks += other.blocks;
  bytes += other.bytes;
  never_freed += other.never_freed;
  if (other.example != 0 && (example == 0 || other.example_size > example_size)) {
    example = other.example;
    example_size = other.example_size;
  }
}

void StepGrowth::on_blocks(std::span<const BlockEvent> events) {
  for (const BlockEvent& event : events) {
    if (event.kind == BlockEvent::Kind::kAllocate) note_birth(event);
    if ((event.kind == BlockEvent::Kind::kFree || event.kind == BlockEvent::Kind::kRemain) && event.id != 0)
      count(event);
  }
}

void StepGrowth::count(const BlockEvent& event) {
  const std::uint32_t until = held_until(event).step;
  const bool lingered = event.reclaimer == trace::Reclaimer::kVmCollector && until < last_step_;
  if (until <= event.birth_step && !lingered) return;
  Record& record = records_[event.origin];
  record.origin = event.origin;
  record.changes[slot_of(event.birth_step)] += event.bytes;
  record.changes[slot_of(until)] -= event.bytes;
  if (lingered) {
    if (std::exchange(record.lingering_step, last_step_) != last_step_) record.lingering = {};
    record.lingering[slot_of(until)] += event.bytes;
  }
  if (event.birth_step <= options_.warm_up || until - event.birth_step <= options_.grace) return;
  record.outliving.add({.blocks = event.blocks,
                        .bytes = event.bytes,
                        .never_freed = event.kind == BlockEvent::Kind::kRemain ? event.bytes : 0,
                        .example = event.id,
                        .example_size = event.size});
}

void StepGrowth::on_step(const Step& step) {
  BlockClock::on_step(step);
  last_step_ = step.number;
  if (slot_of(step.number) < kSlots) return;
  stride_ *= 2;
  for (Record& record : records_.rows) {
    const Changes old = std::exchange(record.changes, {});
    for (std::size_t slot = 0; slot < kSlots; ++slot) record.changes[(slot + 1) / 2] += old[slot];
  }
}

std::vector<Outliving> StepGrowth::outliving(const SiteMap& map) const {
  std::map<PlaceId, Outliving> by_site;
  for (const Record& record : records_.rows) {
    if (map.passes[index_of(record.origin)] && record.outliving.example != 0) {
      by_site[map.sites[record.origin]].add(record.outliving);
    }
  }
  std::vector<Outliving> sites;
  for (const auto& [site, sum] : by_site) sites.emplace_back(sum).site = site;
  return sites;
}

// A few evenly spread steps, from the end of the warm-up to the last that ended.
std::vector<Growing::Point> StepGrowth::sample(const Changes& changes) const {
  if (last_step_ <= options_.warm_up) return {};
  const std::size_t first = slot_of(options_.warm_up);
  const std::size_t last = (last_step_ - 1) / stride_;
  if (last <= first) return {};
  const std::size_t stretches = std::min(last - first, kMostStretches);
  std::vector<Growing::Point> points;
  for (std::size_t index = 0; index <= stretches; ++index) {
    const std::size_t slot = first + (last - first) * index / stretches;
    points.push_back({static_cast<std::uint32_t>(slot * stride_),
                      std::accumulate(changes.begin(), changes.begin() + slot + 1, std::int64_t{0})});
  }
  return points;
}

// A VM may report no full collection while it holds its leak: a Lua script's locals die as it ends, and a killed server
// never gets to one. But no collector lets its heap triple unseen. So if it has, what lay there through most of the run
// is held, and garbage shows only in the last stretches.
bool StepGrowth::trusts_lingering() const {
  Changes all{};
  for (const Record& record : records_.rows) {
    accumulate(all, record.changes);
    if (record.lingering_step == last_step_) accumulate(all, record.lingering);
  }
  const std::vector<Growing::Point> points = sample(all);
  return !points.empty() && points.back().bytes / 3 >= points.front().bytes;
}

std::vector<Growing> StepGrowth::growing(const SiteMap& map) const {
  const bool counts_lingering = trusts_lingering();
  std::map<PlaceId, Changes> by_site;
  for (const Record& record : records_.rows) {
    if (!map.passes[index_of(record.origin)]) continue;
    Changes& sum = by_site[map.sites[record.origin]];
    accumulate(sum, record.changes);
    if (counts_lingering && record.lingering_step == last_step_) accumulate(sum, record.lingering);
  }
  std::vector<Growing> sites;
  for (const auto& [site, changes] : by_site) {
    Growing growing{site, sample(changes)};
    if (keeps_growing(growing.points)) sites.push_back(std::move(growing));
  }
  return sites;
}

}  // namespace tally::tool
