#pragma once

#include <tally/monitor.h>
#include <unistd.h>

#include <atomic>
#include <vector>

#include "api/graph_service.h"
#include "base/timer.h"
#include "gc/heap_state.h"
#include "stats/collection_stats.h"
#include "stats/gauges.h"
#include "stats/report.h"
#include "stats/reporter.h"
#include "stats/thread_table.h"
#include "stats/thresholds.h"

namespace tally {

// A heap's stats service: gathers the figures of every layer, and reports them on request, on a timer and at the end.
class Service {
 public:
  explicit Service(HeapState& heap) noexcept : heap_(heap) {}

  // Once the rest of the heap is ready to be read. Sets the last error. Throws bad_alloc.
  [[nodiscard]] tally_status start(const ReportConfig& config);
  // Afterwards the timer thread leaves this heap alone.
  void stop() noexcept;
  // Stops, and writes the last reports. Not a second time, nor in a forked child: they are its parent's.
  void finish() noexcept;
  // Lets go of the parent's files and threads.
  void after_fork_in_child() noexcept;

  // For every event of every collection.
  void record(const tally_gc_event& event) noexcept;

  [[nodiscard]] tally_stats snapshot() const noexcept;
  [[nodiscard]] tally_process_stats process(const tally_stats& stats) const noexcept;
  [[nodiscard]] std::vector<tally_label_stats> labels() const;
  // Its rates are for the time after `since`. Prometheus text has no use for the threads, so they are left out.
  [[nodiscard]] Report figures(const tally_stats& since = {}) const { return figures_between(since, snapshot()); }
  // The figures with the threads, and with the graph if a flag asks for it.
  [[nodiscard]] Report report(const tally_stats& since = {}) const;

  // Null, with the last error set, on failure.
  [[nodiscard]] tally_threshold* try_add_threshold(const tally_threshold_info& info) noexcept;
  void remove_threshold(tally_threshold& threshold) noexcept { thresholds_.remove(threshold); }
  // Says whether any threshold is left.
  bool check_thresholds() noexcept;

  [[nodiscard]] const CollectionStats& collections() const noexcept { return collections_; }
  [[nodiscard]] ThreadTable& threads() noexcept { return threads_; }
  [[nodiscard]] const ThreadTable& threads() const noexcept { return threads_; }
  [[nodiscard]] Gauges& gauges() noexcept { return gauges_; }
  [[nodiscard]] GraphService& graphs() noexcept { return graphs_; }
  [[nodiscard]] const GraphService& graphs() const noexcept { return graphs_; }

 private:
  [[nodiscard]] Report figures_between(const tally_stats& since, const tally_stats& now) const;
  bool write_periodic_reports() noexcept;

  HeapState& heap_;
  CollectionStats collections_;
  ThreadTable threads_{heap_.books, heap_.metadata};
  Gauges gauges_{heap_.metadata};
  Thresholds thresholds_{heap_.metadata};
  GraphService graphs_{heap_, *this};
  Reporter reporter_;
  bool repeats_report_ = false;
  tally_stats last_reported_{};  // The timer thread's.
  std::atomic<bool> has_finished_ = false;
  const pid_t creator_ = getpid();
  PeriodicTask report_task_{[this] { return write_periodic_reports(); }};
  PeriodicTask threshold_task_{[this] { return check_thresholds(); }};
};

}  // namespace tally
