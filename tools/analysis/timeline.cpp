#include "analysis/timeline.h"

#include <algorithm>
#include <functional>

namespace tally::tool {
namespace {

void merge(Footprint& into, const Footprint& later) {
  if (total_bytes(later) > total_bytes(into)) into = later;
}

void merge(Timeline::Rss& into, const Timeline::Rss& later) {
  if (later.bytes > into.bytes) into = later;
}

void merge(Timeline::Collections& into, const Timeline::Collections& later) {
  into.pause += later.pause;
  into.young += later.young;
  into.full += later.full;
}

template <class Point>
void append(std::vector<Point>& series, const Point& point, Nanoseconds slot_length) {
  if (series.empty() || point.time / slot_length > series.back().time / slot_length) return series.push_back(point);
  merge(series.back(), point);
}

template <class Point>
void coarsen(std::vector<Point>& series, Nanoseconds slot_length) {
  std::vector<Point> merged;
  for (const Point& point : series) append(merged, point, slot_length);
  series = std::move(merged);
}

}  // namespace

std::int64_t total_bytes(const Footprint& footprint) {
  return std::ranges::fold_left(footprint.bytes, std::int64_t{0}, std::plus());
}

template <class Point>
void Timeline::add(std::vector<Point>& series, const Point& point) {
  if (point.time / slot_length_ >= kSlots) {
    while (point.time / slot_length_ >= kSlots) slot_length_ *= 2;
    coarsen(traced, slot_length_);
    coarsen(counters, slot_length_);
    coarsen(rss, slot_length_);
    coarsen(collections, slot_length_);
  }
  append(series, point, slot_length_);
}

void Timeline::on_blocks(std::span<const BlockEvent> events) {
  for (const BlockEvent& event : events) {
    if (event.kind > BlockEvent::Kind::kFree) continue;
    if (event.time >= slot_end_) [[unlikely]] {
      close_slot(event.time);
    }
    const std::int64_t change = event.kind == BlockEvent::Kind::kAllocate ? event.bytes : -event.bytes;
    total_ += change;
    if (total_ > highest_total_) {
      highest_total_ = total_;
      is_at_highest_ = true;
    } else if (is_at_highest_) {
      highest_ = now_;
      is_at_highest_ = false;
    }
    now_.time = event.time;
    now_.bytes[index_of(event.space)] += change;
  }
}

void Timeline::close_slot(Nanoseconds next_event) {
  add(traced, is_at_highest_ ? now_ : highest_);
  // A quiet spell follows: without this point, a chart would show the slot's peak all through it.
  if (next_event >= slot_end_ + slot_length_) add(traced, Footprint{slot_end_, now_.bytes});
  slot_end_ = (next_event / slot_length_ + 1) * slot_length_;
  now_.time = next_event;
  highest_total_ = total_;
  is_at_highest_ = true;
}

void Timeline::on_collection(const Collection& collection) {
  add(collections, Collections{collection.start, collection.end - collection.start, collection.is_full ? 0U : 1U,
                               collection.is_full ? 1U : 0U});
}

void Timeline::on_footprint(const Footprint& footprint) { add(counters, footprint); }

void Timeline::on_rss(Nanoseconds time, std::uint64_t bytes) { add(rss, Rss{time, bytes}); }

void Timeline::on_end(const Trace& trace) {
  close_slot(trace.run.duration);
  traced.push_back(now_);
}

}  // namespace tally::tool
