#pragma once

#include <tally/graph.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <optional>
#include <system_error>

#include "base/timer.h"
#include "gc/heap_state.h"
#include "stats/graph/providers.h"
#include "stats/reporter.h"

namespace tally {
namespace graph {
class DumpFile;
struct Reading;
}  // namespace graph

class Service;

// A heap's memory graph: takes it on request, on a timer for `--mem-dump`, and at the end.
class GraphService {
 public:
  using SharedReading = std::shared_ptr<const graph::Reading>;

  GraphService(HeapState& heap, const Service& service) noexcept : heap_(heap), service_(service) {}
  GraphService(const GraphService&) = delete;
  GraphService& operator=(const GraphService&) = delete;
  ~GraphService();

  // These are as the Service's, which calls them. `finish` comes after `stop`, once, and never in a forked child.
  [[nodiscard]] tally_status start(const GraphConfig& config);
  void stop() noexcept { task_.retire(); }
  void finish() noexcept;
  void after_fork_in_child() noexcept { drop_file(); }
  void record(const tally_gc_event& event) noexcept;

  // Throws bad_alloc.
  [[nodiscard]] graph::Reading read(tally_detail detail) const;
  // Null unless `--mem-stats-graph` asks for one. The last report gets the one from the teardown, if there was one.
  [[nodiscard]] SharedReading read_for_report(bool is_last) const;

  // These set the last error.
  [[nodiscard]] tally_provider* try_add_provider(const tally_provider& wanted) noexcept;
  [[nodiscard]] tally_status dump(tally_detail detail) noexcept;

  void remove_provider(tally_provider& provider) noexcept { providers_.remove(provider); }
  void note_teardown() noexcept;

 private:
  [[nodiscard]] bool has_dump() const noexcept { return file_ != nullptr && getpid() == creator_; }
  std::error_code add_snapshot(tally_detail detail, bool goes_on) noexcept;
  bool tick() noexcept;
  void drop_file() noexcept;

  HeapState& heap_;
  const Service& service_;
  mutable graph::Providers providers_{heap_.metadata};
  std::optional<tally_detail> report_detail_;
  tally_detail dump_detail_{};
  graph::DumpFile* file_ = nullptr;  // In the metadata. Set at the start, if at all.
  const pid_t creator_ = getpid();
  std::atomic<bool> is_torn_down_ = false;
  mutable Mutex teardown_mutex_;
  SharedReading at_teardown_;  // Under that.
  PeriodicTask task_{[this] { return tick(); }};
};

}  // namespace tally
