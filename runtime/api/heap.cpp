#include "api/heap.h"

#include <memory>
#include <string>

#include "api/error.h"
#include "api/process.h"

tally_stats tally_heap::snapshot() const noexcept {
  tally_stats stats = state.books.snapshot();
  stats.uptime_ns = state.uptime_ns();
  return stats;
}

tally::Report tally_heap::report() const {
  tally::Report report;
  report.stats = snapshot();
  report.gc = collection_stats.summary();
  for (std::size_t cause = 0; cause < TALLY_CAUSE_COUNT; ++cause) {
    report.causes[cause] = collection_stats.by_cause(static_cast<tally_cause>(cause));
  }
  for (std::size_t phase = 0; phase < TALLY_PHASE_COUNT; ++phase) {
    report.phases[phase] = collection_stats.by_phase(static_cast<tally_phase>(phase));
  }
  for (tally_type type = 1; state.types.has(type); ++type) report.types.push_back(state.types.stats(type));
  report.rss_bytes = state.os.resident_bytes();
  return report;
}

void tally_heap::write_final_report() noexcept {
  if (!reporter.wants_report() || getpid() != creator || has_reported.exchange(true)) return;
  if (!tally::try_grow([&] { reporter.write(report()); })) {
    std::fputs("tally: out of memory for the --mem-stats report\n", stderr);
  }
}

namespace tally {
namespace {

void record_event(const tally_gc_event* event, void* data) {
  auto& heap = *static_cast<tally_heap*>(data);
  heap.collection_stats.record(*event);
  if (heap.reporter.logs_collections()) heap.reporter.log(*event);
}

struct FreeHeap {
  void operator()(tally_heap* heap) const noexcept {
    Os& os = heap->state.os;
    std::destroy_at(heap);
    os.deallocate(heap, sizeof(tally_heap));
  }
};

}  // namespace

tally_status create_heap(const tally_options& options, Os& os, tally_heap** heap) noexcept {
  *heap = nullptr;
  return guarded([&] {
    void* block = os.try_allocate(sizeof(tally_heap));
    if (block == nullptr) throw std::bad_alloc();
    std::unique_ptr<tally_heap, FreeHeap> created(new (block) tally_heap(os, options.gc));
    if (!created->state.metadata.try_book(sizeof(tally_heap))) throw std::bad_alloc();
    created->state.listeners.push_back({record_event, created.get()});
    if (const std::string problem = created->reporter.open(options.reports); !problem.empty()) {
      return fail(TALLY_ERROR_IO, "%s", problem.c_str());
    }
    if (!process::try_add_heap(*created)) {
      return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of resources: the process has no room for an exit handler");
    }
    *heap = created.release();
    return TALLY_OK;
  });
}

}  // namespace tally

tally_status tally_impl_heap_create(const tally_options* options, tally_heap** heap, int inline_version) {
  if (heap == nullptr) return tally::fail(TALLY_ERROR_INVALID, "tally_heap_create: `heap` is null");
  if (inline_version != TALLY_IMPL_INLINE_VERSION) {
    *heap = nullptr;
    return tally::fail(TALLY_ERROR_VERSION,
                       "the program was compiled with headers whose inline paths are version %d, but libtally %s has "
                       "version %d: recompile it",
                       inline_version, TALLY_VERSION, TALLY_IMPL_INLINE_VERSION);
  }
  const tally_options defaults{};
  return tally::create_heap(options != nullptr ? *options : defaults, tally::Os::real(), heap);
}

void tally_heap_destroy(tally_heap* heap) {
  if (heap == nullptr) return;
  tally::process::remove_heap(*heap);
  heap->write_final_report();
  tally::FreeHeap()(heap);
}

void tally_open_reserve(tally_heap* heap) { heap->state.books.set_reserve_open(true); }
