#include "analysis/waste.h"

#include <algorithm>
#include <map>

namespace tally::tool {

void Waste::add(const Waste& other) {
  blocks += other.blocks;
  bytes += other.bytes;
  byte_seconds += other.byte_seconds;
  if (example == 0 || other.example_byte_seconds > example_byte_seconds) {
    example = other.example;
    example_byte_seconds = other.example_byte_seconds;
  }
}

void WasteFinder::on_blocks(std::span<const BlockEvent> events) {
  for (const BlockEvent& event : events) {
    if (event.id == 0) return;  // The trace has no single blocks.
    ++event_number_;
    if (event.kind == BlockEvent::Kind::kAllocate) note_birth(event);
    if (event.kind == BlockEvent::Kind::kAccess) access(event);
    if (event.kind == BlockEvent::Kind::kFree || event.kind == BlockEvent::Kind::kRemain) end(event);
  }
}

void WasteFinder::access(const BlockEvent& event) {
  accessed_.grow_to(event.origin) = 1;
  const auto [entry, is_first] = used_.try_emplace(event.id);
  LastAccess& last = entry.value();
  const Nanoseconds wait = event.time - (is_first ? event.born : last.moment.time);
  if (is_first) {
    // Had it been allocated after that free, it could have reused the memory.
    if (wait >= options_.gap || newest_at_last_free_ >= event.id) add(WasteKind::kEarlyAllocation, event, wait);
  } else if (wait >= options_.gap || event_number_ - last.event_number - 1 > options_.idle_events) {
    add(WasteKind::kIdle, event, wait, !std::exchange(last.has_idled, true));
  }
  last.moment = now(event.time);
  last.event_number = event_number_;
}

void WasteFinder::end(const BlockEvent& event) {
  if (event.kind == BlockEvent::Kind::kFree && event.reclaimer == trace::Reclaimer::kHand) {
    newest_at_last_free_ = now(event.time).newest_id;
  }
  const auto found = used_.find(event.id);
  if (found == used_.end()) return add(WasteKind::kNeverUsed, event, event.time - event.born);
  const Moment last = found->second.moment;
  used_.erase(found);
  const Moment until = held_until(event);
  if (until.time < last.time) return;
  // Had it been freed before that allocation, the new block could have reused the memory.
  const Nanoseconds wait = until.time - last.time;
  if (wait >= options_.gap || until.newest_id > last.newest_id) add(WasteKind::kLateFree, event, wait);
}

void WasteFinder::add(WasteKind kind, const BlockEvent& event, Nanoseconds wait, bool counts_block) {
  const double byte_seconds = static_cast<double>(event.bytes) * static_cast<double>(wait) * 1e-9;
  waste_[index_of(kind)]
      .grow_to(event.origin)
      .add({.blocks = counts_block ? event.blocks : 0,
            .bytes = counts_block ? event.bytes : 0,
            .byte_seconds = byte_seconds,
            .example = event.id,
            .example_byte_seconds = byte_seconds});
}

std::vector<Waste> WasteFinder::ranked(const Trace& trace, const SiteMap& map) const {
  if (!saw_accesses()) return {};
  Table<NameId, std::uint8_t> is_watched(trace.names.size());
  for (const OriginId origin : accessed_.ids()) is_watched[trace.origins[origin].type] |= accessed_[origin];

  std::map<std::pair<PlaceId, std::size_t>, Waste> by_site;
  for (std::size_t kind = 0; kind < waste_.size(); ++kind) {
    for (const OriginId origin : waste_[kind].ids()) {
      const bool counts = options_.all_types || is_watched[trace.origins[origin].type] != 0;
      const Waste& waste = waste_[kind][origin];
      if (counts && map.passes[index_of(origin)] && waste.example != 0) by_site[{map.sites[origin], kind}].add(waste);
    }
  }
  std::vector<Waste> list;
  for (auto& [key, waste] : by_site) {
    waste.site = key.first;
    waste.kind = static_cast<WasteKind>(key.second);
    list.push_back(waste);
  }
  std::ranges::stable_sort(list, std::greater(), &Waste::byte_seconds);
  return list;
}

}  // namespace tally::tool
