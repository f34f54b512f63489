#pragma once

#include <tally/stats.h>

#include <array>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "base/fork_gate.h"
#include "mem/books.h"

namespace tally {

// Tells each thread's share from the counters, which pass from one thread to the next.
class ThreadTable {
 public:
  ThreadTable(const Books& books, std::pmr::memory_resource& memory) noexcept : books_(books), rows_(&memory) {}

  // The calling thread has just attached. With no memory for a row, it goes unlisted.
  void begin(const ThreadCounters& counters) noexcept;
  // The calling thread is about to detach.
  void end(const ThreadCounters& counters) noexcept;
  // Every other thread has detached, and this one has a new id. `counters` are its own, or null.
  void after_fork_in_child(const ThreadCounters* counters) noexcept;

  [[nodiscard]] tally_thread_stats read_this_thread() const noexcept;
  // Most allocated bytes first.
  [[nodiscard]] std::vector<tally_thread_stats> read_all() const;

 private:
  static constexpr std::size_t kMostDetachedRows = 32;

  struct Row {
    [[nodiscard]] Count allocated() const noexcept { return counters == nullptr ? offset : offset + counters->total(); }

    std::uint64_t id = 0;
    const ThreadCounters* counters = nullptr;  // Null while it is detached.
    Count offset;                              // Its earlier attachments, less what `counters` began with. May wrap.
    std::array<char, sizeof(tally_thread_stats::name)> name{};  // As of its last detach.
  };

  void drop_smallest_detached_row() noexcept;

  const Books& books_;
  mutable Mutex mutex_;
  std::pmr::vector<Row> rows_;
};

}  // namespace tally
