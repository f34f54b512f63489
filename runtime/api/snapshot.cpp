// The functions of snapshot.h.
#include <tally/snapshot.h>

#include <functional>

#include "api/checks.h"
#include "api/structs.h"
#include "snapshot/file_sink.h"
#include "snapshot/name.h"

namespace tally {
namespace {

tally_status check_snapshot_flags(unsigned flags) noexcept {
  if ((flags & ~TALLY_SNAPSHOT_FORGET_IDS) == 0) return TALLY_OK;
  return fail(TALLY_ERROR_INVALID, "cannot write the snapshot: the flags %#x are unknown", flags);
}

snapshot::Result take_snapshot(MutatorState& self, Callback<tally_snapshot_sink_fn> sink, unsigned flags) noexcept {
  snapshot::Result result{};
  const auto write = [&] { result = snapshot::write_file(self.heap->snapshots.series, {sink, "request", flags == 0}); };
  collect_now(self, TALLY_COLLECT_FULL, std::ref(write));
  return result;
}

tally_status error_for(snapshot::Result failure) noexcept {
  if (failure == snapshot::Result::kRefused) return TALLY_ERROR_IO;
  return failure == snapshot::Result::kOutOfMemory ? TALLY_ERROR_OUT_OF_MEMORY : TALLY_ERROR_INVALID;
}

}  // namespace
}  // namespace tally

tally_status tally_snapshot_write(tally_mutator* self, const char* path, unsigned flags) {
  using namespace tally;
  if (path == nullptr || *path == '\0') return fail(TALLY_ERROR_INVALID, "cannot write the snapshot: it has no path");
  if (const tally_status status = check_snapshot_flags(flags); status != TALLY_OK) return status;
  MutatorState& mutator = running(self);
  return guarded([&] {
    OutputFile file(OutputFile::Mode::kExclusive, "snapshot");
    if (const tally_status status = file.open(path); status != TALLY_OK) return status;
    snapshot::FileSink sink(file);
    const snapshot::Result result = take_snapshot(mutator, sink.callback(), flags);
    return result == snapshot::Result::kWritten ? TALLY_OK : fail(error_for(result), "%s", sink.problem(result).data());
  });
}

tally_status tally_snapshot_stream(tally_mutator* self, tally_snapshot_sink_fn sink, void* data, unsigned flags) {
  using namespace tally;
  if (sink == nullptr) return fail(TALLY_ERROR_INVALID, "cannot write the snapshot: the sink is null");
  if (const tally_status status = check_snapshot_flags(flags); status != TALLY_OK) return status;
  const snapshot::Result result = take_snapshot(running(self), {sink, data}, flags);
  if (result == snapshot::Result::kWritten) return TALLY_OK;
  return fail(error_for(result), "cannot write the snapshot: %s", cause_of(result));
}

void tally_snapshot_finish(tally_mutator* self) {
  tally::heap_of(self).snapshots.write_if_due(tally::running(self), "end");
}

bool tally_name_add(tally_name* name, const char* text, size_t length) { return name->add({text, length}); }

void tally_name_set_index(tally_name* name, uint32_t index) { name->index = index; }

tally_status tally_impl_snapshot_names_set(tally_heap* heap, const tally_snapshot_names* names, size_t size) {
  if (names != nullptr && tally::has_unknown_fields(names, size)) {
    return tally::fail(TALLY_ERROR_INVALID, "cannot set the snapshot's names: they need a newer libtally");
  }
  const auto no_collection = heap->state.world.exclude_collection();
  heap->snapshots.series.names = names != nullptr ? tally::copy_in(names, size) : tally_snapshot_names{};
  return TALLY_OK;
}
