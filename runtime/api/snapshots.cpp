#include "api/snapshots.h"

#include <functional>
#include <string_view>

#include "api/heap.h"
#include "base/check.h"
#include "base/fork_gate.h"
#include "snapshot/file_sink.h"

namespace tally {
namespace {

void warn_of_snapshot(const OutputFile& file, const char* remark) noexcept {
  warn("the snapshot %.400s %s", file.path().c_str(), remark);
}

// The frames and tables behind these may be gone.
void forget_vm(tally_heap& heap) noexcept {
  HeapState& state = heap.state;
  for (MutatorState& mutator : state.world.mutators()) {
    if (mutator.attached()) heap.detach(mutator);
  }
  state.stacks.for_each(false, [](RootSet& set) {
    set.callback.function = nullptr;
    set.scoped_roots = nullptr;
    set.machine = {};
  });
  state.root_callbacks.clear();
  state.scanned_ranges.clear();
  state.listeners.clear();
  std::erase_if(state.weak_callbacks,
                [&](const auto& callback) { return callback.data != &heap.snapshots.series.ids; });
  heap.snapshots.series.names = {};
}

}  // namespace

tally_status Snapshots::open(const std::string& pattern) {
  const tally_status status = file_.open(pattern, "--mem-snapshot");
  is_due_.store(file_.is_open());
  return status;
}

template <class Write>
void Snapshots::write_once(Write write) noexcept {
  const fork_gate::Pass no_fork;
  if (!is_due_.exchange(false)) return;
  snapshot::FileSink sink(file_);
  const snapshot::Result result = write(sink.callback());
  if (result != snapshot::Result::kWritten) warn("%s", sink.problem(result).data());
  file_.close();
}

// The file is claimed with the world stopped. So a second thread that runs out of memory waits here, and cannot end the
// process before the first has begun.
void Snapshots::write_if_due(MutatorState& self, std::string_view cause) noexcept {
  if (!is_due_.load() || try_write_if_empty(cause)) return;
  const auto write = [&] {
    write_once(
        [&](Callback<tally_snapshot_sink_fn> sink) { return snapshot::write_file(series, {sink, cause, false}); });
  };
  collect_now(self, TALLY_COLLECT_FULL, std::ref(write));
}

void Snapshots::write_at_destroy() noexcept {
  if (!is_due_.load() || try_write_if_empty("end")) return;
  forget_vm(heap_);
  MutatorState* self = heap_.state.world.try_attach(&heap_);
  if (self == nullptr) return warn_of_snapshot(file_, "was not written: out of memory");
  warn_of_snapshot(file_, "has only what handles and pins hold, as the VM did not call tally_snapshot_finish");
  write_if_due(*self, "end");
}

void Snapshots::write_at_exit() noexcept {
  if (!is_due_.load() || try_write_if_empty("end")) return;
  warn_of_snapshot(file_, "was not written: the VM called exit before tally_snapshot_finish or tally_heap_destroy");
}

bool Snapshots::try_write_if_empty(std::string_view cause) noexcept {
  const tally_stats stats = heap_.state.books.snapshot();
  for (std::size_t space = 0; space < kCollectedSpaces; ++space) {
    if (stats.spaces[space].allocated_objects != 0) return false;
  }
  write_once([&](Callback<tally_snapshot_sink_fn> sink) {
    warn_of_snapshot(file_,
                     "is empty, as this VM made no objects for Tally's collector; try --mem-trace or --mem-dump");
    return snapshot::write_empty_file({sink, cause, false});
  });
  return true;
}

}  // namespace tally
