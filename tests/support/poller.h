#pragma once

#include <tally/tally.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>

namespace tally::test {

// The first rule of stats.h that `now` breaks, alone or as the successor of `before`. Null if there is none.
inline const char* broken_rule(const tally_space_stats& before, const tally_space_stats& now, std::uint64_t limit) {
  using Stats = tally_space_stats;
  for (const auto total : {&Stats::allocated_bytes, &Stats::allocated_objects, &Stats::freed_bytes,
                           &Stats::freed_objects, &Stats::moved_bytes, &Stats::moved_objects, &Stats::peak_bytes}) {
    if (now.*total < before.*total) return "totals never fall";
  }
  if (now.freed_bytes > now.allocated_bytes || now.freed_objects > now.allocated_objects) return "freed <= allocated";
  if (now.footprint_bytes != now.allocated_bytes - now.freed_bytes) return "footprint = allocated - freed, in bytes";
  if (now.footprint_objects != now.allocated_objects - now.freed_objects) return "footprint = allocated - freed";
  if (now.footprint_bytes > now.peak_bytes) return "footprint <= peak";
  if (now.footprint_bytes > now.committed_bytes) return "footprint <= committed";
  if (now.live_bytes > now.footprint_bytes) return "live <= footprint";
  return now.committed_bytes > limit ? "committed <= limit" : nullptr;
}

// As above for a whole snapshot, with the row's name. Empty if there is none.
inline std::string broken_rule(const tally_stats& before, const tally_stats& now) {
  using Stats = tally_space_stats;
  for (int space = 0; space < TALLY_SPACE_COUNT; ++space) {
    if (const char* rule = broken_rule(before.spaces[space], now.spaces[space], now.limit_bytes)) {
      return std::string(tally_space_name(static_cast<tally_space>(space))) + ": " + rule;
    }
  }
  for (const auto sum : {&tally_stats::heap, &tally_stats::non_heap, &tally_stats::total}) {
    if (const char* rule = broken_rule(before.*sum, now.*sum, now.limit_bytes)) return std::string("a sum: ") + rule;
  }
  for (const auto field : {&Stats::allocated_bytes, &Stats::allocated_objects, &Stats::freed_bytes,
                           &Stats::freed_objects, &Stats::moved_bytes, &Stats::committed_bytes}) {
    std::uint64_t heap = 0;
    std::uint64_t non_heap = 0;
    for (int space = 0; space < TALLY_SPACE_COUNT; ++space) {
      (space <= TALLY_SPACE_MANUAL ? heap : non_heap) += now.spaces[space].*field;
    }
    if (now.heap.*field != heap || now.non_heap.*field != non_heap || now.total.*field != heap + non_heap) {
      return "the spaces add up to the sums";
    }
  }
  return now.uptime_ns < before.uptime_ns ? "uptime never falls" : "";
}

// Takes snapshots on a thread that is no mutator, and checks each.
class Poller {
 public:
  explicit Poller(const tally_heap* heap) : thread_([this, heap] { poll(heap); }) { has_started_.wait(false); }
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller() { stop(); }

  // Gives the first rule that a snapshot broke, or nothing.
  std::string stop() {
    stopping_ = true;
    if (thread_.joinable()) thread_.join();
    return problem_;
  }

 private:
  void poll(const tally_heap* heap) {
    tally_stats last = tally_stats_read(heap);
    has_started_ = true;
    has_started_.notify_one();
    while (problem_.empty() && !stopping_.load(std::memory_order_relaxed)) {
      const tally_stats now = tally_stats_read(heap);
      problem_ = broken_rule(std::exchange(last, now), now);
      std::this_thread::yield();
    }
  }

  std::atomic<bool> has_started_ = false, stopping_ = false;
  std::string problem_;
  std::thread thread_;
};

}  // namespace tally::test
