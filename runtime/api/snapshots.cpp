// The functions of snapshot.h, and `--mem-snapshot`.
#include "api/snapshots.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "api/checks.h"
#include "base/escape.h"
#include "snapshot/name.h"

namespace tally {
namespace {

struct SnapshotFile {
  static bool take(const char* bytes, std::size_t size, void* data) noexcept {
    auto& self = *static_cast<SnapshotFile*>(data);
    self.error = self.file.write({bytes, size});
    return !self.error;
  }

  OutputFile& file;
  std::error_code error = {};
};

tally_status snapshot_status(snapshot::Result result, const char* path, const char* refusal) noexcept {
  const auto refuse = [&](tally_status status, const char* cause) {
    return fail(status, "cannot write the snapshot%s%.400s: %s", *path != '\0' ? " " : "", path, cause);
  };
  switch (result) {
    case snapshot::Result::kWritten:
      return TALLY_OK;
    case snapshot::Result::kRefused:
      return refuse(TALLY_ERROR_IO, refusal);
    case snapshot::Result::kOutOfMemory:
      return refuse(TALLY_ERROR_OUT_OF_MEMORY, "out of memory");
    case snapshot::Result::kTooManyObjects:
      return refuse(TALLY_ERROR_INVALID, "the format has ids for only 2 billion objects");
    case snapshot::Result::kUnsteadyCallback:
      break;
  }
  return refuse(TALLY_ERROR_INVALID, "a trace, root or name callback gave different answers in two passes");
}

tally_status snapshot_status(snapshot::Result result, const SnapshotFile& sink) noexcept {
  const bool is_taken = sink.error == std::errc::operation_would_block;
  return snapshot_status(result, sink.file.path().c_str(),
                         is_taken ? "another snapshot is being written there (%p is the process id)"
                                  : strerrordesc_np(sink.error.value()));
}

template <class Work>
void after_full_collection(MutatorState& self, const Work& work) noexcept {
  tally_heap& heap = *self.heap;
  self.stacks.scanned_during(
      [&] { heap.allocator.collect(self, TALLY_COLLECT_FULL, TALLY_CAUSE_EXPLICIT, std::ref(work)); });
  heap.idle.note_activity();
}

snapshot::Result take_snapshot(MutatorState& self, const snapshot::Request& request) noexcept {
  snapshot::Result result{};
  after_full_collection(self, [&] { result = snapshot::write_file(self.heap->snapshots.series, request); });
  return result;
}

// Not through `stderr`, whose lock a stopped thread may hold.
void warn_of_snapshot() noexcept { dprintf(STDERR_FILENO, "tally: %s\n", tally_last_error()); }

void warn_of_snapshot(const OutputFile& file, const char* remark) noexcept {
  std::array<char, 512> path{};
  dprintf(STDERR_FILENO, "tally: the snapshot %s %s\n", escape_into(path, file.path()).data(), remark);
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

tally_status check_snapshot_flags(unsigned flags) noexcept {
  if ((flags & ~TALLY_SNAPSHOT_FORGET_IDS) == 0) return TALLY_OK;
  return fail(TALLY_ERROR_INVALID, "cannot write the snapshot: the flags %#x are unknown", flags);
}

}  // namespace

tally_status Snapshots::open(const std::string& pattern) {
  if (pattern.empty()) return TALLY_OK;
  const SnapshotFile sink{file_, file_.open(pattern)};
  is_due_.store(!sink.error);
  if (!sink.error) return TALLY_OK;
  file_.close();
  const tally_status status = snapshot_status(snapshot::Result::kRefused, sink);
  if (sink.error != std::errc::operation_would_block) return status;
  warn_of_snapshot();  // A second heap, or a program that inherited TALLY_OPTIONS, must still run.
  return TALLY_OK;
}

template <class Write>
void Snapshots::write_once(Write write) noexcept {
  const fork_gate::Pass no_fork;
  if (!is_due_.exchange(false)) return;
  SnapshotFile sink{file_};
  if (snapshot_status(write({SnapshotFile::take, &sink}), sink) != TALLY_OK) warn_of_snapshot();
  file_.close();
}

// The file is claimed with the world stopped. So a second thread that runs out of memory waits here, and cannot end the
// process before the first has begun.
void Snapshots::write_if_due(MutatorState& self, std::string_view cause) noexcept {
  if (!is_due_.load() || try_write_if_empty(cause)) return;
  after_full_collection(self, [&] {
    write_once([&](Callback<tally_snapshot_sink_fn> sink) {
      return snapshot::write_file(series, {sink, cause, false});
    });
  });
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

tally_status tally_snapshot_write(tally_mutator* self, const char* path, unsigned flags) {
  using namespace tally;
  if (path == nullptr || *path == '\0') return fail(TALLY_ERROR_INVALID, "cannot write the snapshot: it has no path");
  if (const tally_status status = check_snapshot_flags(flags); status != TALLY_OK) return status;
  MutatorState& mutator = running(self);
  return guarded([&] {
    OutputFile file(OutputFile::Mode::kExclusive);
    SnapshotFile sink{file, file.open(path)};
    const snapshot::Request request{{SnapshotFile::take, &sink}, "request", flags == 0};
    return snapshot_status(sink.error ? snapshot::Result::kRefused : take_snapshot(mutator, request), sink);
  });
}

tally_status tally_snapshot_stream(tally_mutator* self, tally_snapshot_sink_fn sink, void* data, unsigned flags) {
  using namespace tally;
  if (sink == nullptr) return fail(TALLY_ERROR_INVALID, "cannot write the snapshot: the sink is null");
  if (const tally_status status = check_snapshot_flags(flags); status != TALLY_OK) return status;
  return snapshot_status(take_snapshot(running(self), {{sink, data}, "request", flags == 0}), "",
                         "the sink refused it");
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
