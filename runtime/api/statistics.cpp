// The functions of stats.h.

#include <tally/stats.h>

#include <cstring>

#include "api/error.h"
#include "api/heap.h"

using tally::copy_out;

void tally_impl_stats_read(const tally_heap* heap, tally_stats* out, size_t size) {
  copy_out(heap->snapshot(), out, size);
}

void tally_impl_space_stats_read(const tally_heap* heap, tally_space space, tally_space_stats* out, size_t size) {
  const bool exists = static_cast<size_t>(space) < TALLY_SPACE_COUNT;
  copy_out(exists ? heap->state.books.snapshot().spaces[space] : tally_space_stats{}, out, size);
}

void tally_impl_gc_stats_read(const tally_heap* heap, tally_gc_stats* out, size_t size) {
  copy_out(heap->collection_stats.summary(), out, size);
}

void tally_impl_cause_timing_read(const tally_heap* heap, tally_cause cause, tally_timing* out, size_t size) {
  copy_out(heap->collection_stats.by_cause(cause), out, size);
}

void tally_impl_phase_timing_read(const tally_heap* heap, tally_phase phase, tally_timing* out, size_t size) {
  copy_out(heap->collection_stats.by_phase(phase), out, size);
}

void tally_impl_type_stats_read(const tally_heap* heap, tally_type type, tally_type_stats* out, size_t size) {
  copy_out(heap->state.types.stats(type), out, size);
}

char* tally_report(const tally_heap* heap, tally_report_format format) {
  char* text = nullptr;
  tally::guarded([&] {
    text = strdup(tally::render(heap->report(), format).c_str());
    if (text == nullptr) throw std::bad_alloc();
    return TALLY_OK;
  });
  return text;
}
