// The functions of stats.h.

#include <tally/monitor.h>
#include <tally/stats.h>

#include <algorithm>
#include <vector>

#include "api/heap.h"
#include "api/structs.h"
#include "base/error.h"
#include "stats/change.h"

namespace tally {
namespace {

// The caller's entries are `size` bytes apart.
template <class Entry>
std::size_t copy_list_out(const auto& make_list, Entry* theirs, std::size_t room, std::size_t size) noexcept {
  std::vector<Entry> ours;
  guarded([&] { ours = make_list(); });
  for (std::size_t index = 0; index < std::min(room, ours.size()); ++index) {
    copy_out(ours[index], reinterpret_cast<Entry*>(reinterpret_cast<std::byte*>(theirs) + index * size), size);
  }
  return ours.size();
}

}  // namespace
}  // namespace tally

using tally::copy_in;
using tally::copy_out;

void tally_impl_stats_read(const tally_heap* heap, tally_stats* out, size_t size) {
  copy_out(heap->service.snapshot(), out, size);
}

void tally_impl_stats_diff(const tally_stats* before, const tally_stats* after, size_t stats_size,
                           tally_stats_change* out, size_t size) {
  copy_out(tally::change_between(copy_in(before, stats_size), copy_in(after, stats_size)), out, size);
}

void tally_impl_space_stats_read(const tally_heap* heap, tally_space space, tally_space_stats* out, size_t size) {
  const bool exists = static_cast<size_t>(space) < TALLY_SPACE_COUNT;
  copy_out(exists ? heap->state.books.snapshot().spaces[space] : tally_space_stats{}, out, size);
}

void tally_impl_gc_stats_read(const tally_heap* heap, tally_gc_stats* out, size_t size) {
  copy_out(heap->service.collections().summary(), out, size);
}

void tally_impl_cause_timing_read(const tally_heap* heap, tally_cause cause, tally_timing* out, size_t size) {
  copy_out(heap->service.collections().by_cause(cause), out, size);
}

void tally_impl_phase_timing_read(const tally_heap* heap, tally_phase phase, tally_timing* out, size_t size) {
  copy_out(heap->service.collections().by_phase(phase), out, size);
}

void tally_impl_type_stats_read(const tally_heap* heap, tally_type type, tally_type_stats* out, size_t size) {
  copy_out(heap->state.types.stats(type), out, size);
}

size_t tally_impl_label_stats_read(const tally_heap* heap, tally_label_stats* out, size_t room, size_t size) {
  return tally::copy_list_out([&] { return heap->service.labels(); }, out, room, size);
}

size_t tally_impl_thread_stats_read(const tally_heap* heap, tally_thread_stats* out, size_t room, size_t size) {
  return tally::copy_list_out([&] { return heap->service.threads().read_all(); }, out, room, size);
}

void tally_impl_this_thread_stats_read(const tally_heap* heap, tally_thread_stats* out, size_t size) {
  copy_out(heap->service.threads().read_this_thread(), out, size);
}

void tally_impl_process_stats_read(const tally_heap* heap, tally_process_stats* out, size_t size) {
  copy_out(heap->service.process(heap->service.snapshot()), out, size);
}

char* tally_report(const tally_heap* heap, tally_report_format format) {
  return tally::malloced([&] { return tally::render(heap->service.report(), format); });
}

char* tally_prometheus(const tally_heap* heap, const char* vm) {
  return tally::malloced([&] { return tally::render_prometheus(heap->service.figures(), vm); });
}
