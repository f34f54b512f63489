#include "stats/thread_table.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>

#include "base/kernel_files.h"
#include "mem/metadata.h"

namespace tally {
namespace {

constexpr std::array kSpacesCountedByThread{TALLY_SPACE_MANUAL, TALLY_SPACE_INTERNAL};

std::uint64_t this_thread_id() noexcept { return static_cast<std::uint64_t>(gettid()); }

void add_to(tally_thread_stats& thread, std::size_t space, Count allocated, Count freed = {}) {
  thread.allocated_bytes += allocated.bytes;
  thread.allocated_objects += allocated.objects;
  thread.freed_bytes += freed.bytes;
  thread.freed_objects += freed.objects;
  if (is_collected_space(space)) thread.collected_bytes += allocated.bytes;
  if (space == TALLY_SPACE_MANUAL) thread.manual_bytes += allocated.bytes;
  if (space == TALLY_SPACE_INTERNAL) thread.internal_bytes += allocated.bytes;
}

// Leaves the name alone if the thread has exited.
void refresh_name(tally_thread_stats& thread) {
  const std::string_view line = read_thread_line(static_cast<pid_t>(thread.id), "comm", thread.name);
  if (!line.empty()) thread.name[line.size() - 1] = '\0';  // In place of the newline.
}

}  // namespace

void ThreadTable::begin(const ThreadCounters& counters) noexcept {
  const std::uint64_t id = this_thread_id();
  const std::scoped_lock lock(mutex_);
  auto row = std::ranges::find(rows_, id, &Row::id);
  if (row == rows_.end() && !try_grow([&] { row = rows_.emplace(rows_.end()); })) return;
  row->id = id;
  row->counters = &counters;
  row->offset = row->offset - counters.total();
}

void ThreadTable::end(const ThreadCounters& counters) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto row = std::ranges::find(rows_, &counters, &Row::counters);
  if (row == rows_.end()) return;
  row->offset = row->allocated();
  row->counters = nullptr;
  pthread_getname_np(pthread_self(), row->name.data(), row->name.size());
  drop_smallest_detached_row();
}

void ThreadTable::after_fork_in_child(const ThreadCounters* counters) noexcept {
  for (Row& row : rows_) {
    if (row.counters == nullptr) continue;
    if (row.counters == counters) {
      row.id = this_thread_id();
    } else {
      row.offset = row.allocated();
      row.counters = nullptr;
    }
  }
}

void ThreadTable::drop_smallest_detached_row() noexcept {
  const auto is_detached = [](const Row& row) { return row.counters == nullptr; };
  if (static_cast<std::size_t>(std::ranges::count_if(rows_, is_detached)) <= kMostDetachedRows) return;
  const auto worth = [&](const Row& row) { return is_detached(row) ? row.offset.bytes : UINT64_MAX; };
  rows_.erase(std::ranges::min_element(rows_, {}, worth));
}

tally_thread_stats ThreadTable::read_this_thread() const noexcept {
  tally_thread_stats thread{};
  thread.id = this_thread_id();
  for (const tally_space space : kSpacesCountedByThread) {
    if (const CountSource* source = books_.source(space)) {
      const CountSource::ThreadReading reading = source->read_this_thread(space);
      add_to(thread, space, reading.allocated, reading.freed);
    }
  }
  const std::scoped_lock lock(mutex_);
  const auto row = std::ranges::find(rows_, thread.id, &Row::id);
  if (row != rows_.end()) add_to(thread, TALLY_SPACE_OBJECT, row->allocated());
  return thread;
}

std::vector<tally_thread_stats> ThreadTable::read_all() const {
  std::map<std::uint64_t, tally_thread_stats> by_id;
  for (const tally_space space : kSpacesCountedByThread) {
    std::vector<CountSource::ThreadReading> readings;
    if (const CountSource* source = books_.source(space)) source->read_threads(space, readings);
    for (const auto& reading : readings) add_to(by_id[reading.thread_id], space, reading.allocated, reading.freed);
  }
  {
    const std::scoped_lock lock(mutex_);
    for (const Row& row : rows_) {
      add_to(by_id[row.id], TALLY_SPACE_OBJECT, row.allocated());
      std::ranges::copy(row.name, by_id[row.id].name);
    }
  }
  std::vector<tally_thread_stats> threads;
  for (auto& [id, thread] : by_id) {
    thread.id = id;
    refresh_name(thread);
    threads.push_back(thread);
  }
  std::ranges::stable_sort(threads, std::greater(), &tally_thread_stats::allocated_bytes);
  return threads;
}

}  // namespace tally
