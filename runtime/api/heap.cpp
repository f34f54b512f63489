#include "api/heap.h"

#include <memory>
#include <new>

#include "api/process.h"
#include "api/tracing.h"
#include "base/error.h"

namespace tally {
namespace {

void record_event(const tally_gc_event* event, void* data) { static_cast<tally_heap*>(data)->service.record(*event); }

struct FreeHeap {
  void operator()(tally_heap* heap) const noexcept {
    Os& os = heap->state.os;
    heap->service.stop();
    heap->recorder.finish();
    std::destroy_at(heap);
    os.deallocate(heap, sizeof(tally_heap));
  }
};

tally_status start_outputs(tally_heap& heap, const tally_options& options) {
  heap.recorder.own_settings = options.trace.settings;
  tally_status status = heap.service.start(options.reports);
  if (status == TALLY_OK && !options.trace.path.empty()) {
    status = tracing::start(heap, options.trace.path, options.trace.settings, "--mem-trace");
  }
  if (status == TALLY_OK && !options.snapshot_path.empty()) status = heap.snapshots.open(options.snapshot_path);
  return status;
}

}  // namespace

tally_status create_heap(const tally_options& options, Os& os, tally_heap** heap) noexcept {
  *heap = nullptr;
  return guarded([&] {
    Allowance allowed = Allowance::find(os, options.gc);
    void* block = os.try_allocate(sizeof(tally_heap));
    if (block == nullptr) throw std::bad_alloc();
    std::unique_ptr<tally_heap, FreeHeap> created(new (block) tally_heap(os, options.gc, std::move(allowed)));
    if (!created->state.metadata.try_book(sizeof(tally_heap))) throw std::bad_alloc();
    created->state.listeners.push_back({record_event, created.get()});
    if (const tally_status status = start_outputs(*created, options); status != TALLY_OK) return status;
    if (!process::try_add_heap(*created)) {
      return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of resources: the process has no room for an exit or fork handler");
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
  heap->idle.stop();
  heap->state.external.release_all();
  tally::process::remove_heap(*heap);
  heap->recorder.finish();
  heap->service.finish();
  heap->snapshots.write_at_destroy();
  tally::FreeHeap()(heap);
}

void tally_open_reserve(tally_heap* heap) { heap->state.books.set_reserve_open(true); }
