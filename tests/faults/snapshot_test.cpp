// Heap snapshots, with each call of the C library refused in turn.
#include <gtest/gtest.h>

#include "faults/vm.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

constexpr std::size_t kLandmarkBytes = 2056;  // One object has this size.

std::string number_after(const std::string& snapshot, const std::string& key) {
  const std::size_t at = snapshot.find('"' + key + "\":");
  return at == std::string::npos ? "" : std::to_string(std::stoul(snapshot.substr(at + key.size() + 3, 20)));
}

// A node's id comes just before its size.
std::string id_of_landmark(const std::string& snapshot) {
  const std::size_t end = snapshot.find(',' + std::to_string(kLandmarkBytes) + ',', snapshot.find("\"nodes\":"));
  check(end != std::string::npos, "the snapshot has the landmark");
  const std::size_t start = snapshot.rfind(',', end - 1);
  return snapshot.substr(start, end - start);
}

bool is_whole_snapshot(const std::string& snapshot) { return snapshot.ends_with("]}\n"); }

std::string snapshot_of(const Vm& vm) {
  std::string text;
  const tally_snapshot_sink_fn append = [](const char* bytes, std::size_t size, void* to) {
    return !static_cast<std::string*>(to)->append(bytes, size).empty();
  };
  check(tally_snapshot_stream(vm.self, append, &text, 0) == TALLY_OK, "a snapshot works once nothing is refused");
  return text;
}

// With roots and references of several kinds.
void populate(Vm& vm) {
  for (const std::size_t bytes : {kLandmarkBytes, sizeof(Node), 40 * kKiB}) vm.keep_node(bytes);
  tally_handle_new(vm.self, vm.list->next);
  tally_pin(vm.self, vm.list);
  const tally_stack_info owned{.owner = vm.list};
  tally_stack_new(vm.self, &owned);
  vm.booked(tally_external_tie(vm.self, vm.list, 700, nullptr, nullptr), TALLY_SPACE_EXTERNAL, 700);
}

void snapshot_on_request(bool has_had_one) {
  const std::string path = scratch_path("snapshot");
  Vm vm({"--gc-threads=1", "--gc-nursery=copying"});
  const tally_snapshot_names names{.field = [](const void*, std::size_t, const void*, tally_name* name, void*) {
    tally_name_add(name, "a field with a long name", 24);
  }};
  tally_snapshot_names_set(vm.heap, &names);
  populate(vm);
  const std::string first = has_had_one ? snapshot_of(vm) : "";
  for (int i = 0; i < 50; ++i) vm.keep_node();

  begin_refusals();
  const bool is_written = succeeded(tally_snapshot_write(vm.self, path.c_str(), 0));
  tally_collect(vm.self, TALLY_COLLECT_COMPACT);
  end_refusals();
  vm.audit();  // The writer borrows the collector's bitmaps, and must leave them as they were.
  const std::string last = snapshot_of(vm);
  check(!has_had_one || id_of_landmark(first) == id_of_landmark(last), "ids outlast a failure");
  const std::string written = read_file(path);
  check(is_whole_snapshot(written) == is_written, "the file is whole just if the call succeeded");
  for (const char* count : {"node_count", "edge_count"}) {
    check(!is_written || number_after(written, count) == number_after(last, count), "it leaves nothing out");
  }
}

TEST(FaultSweep, FirstSnapshot) {
  sweep([] { snapshot_on_request(false); }, {Call::kMalloc, Call::kFile, Call::kWrite});
}

TEST(FaultSweep, LaterSnapshot) {
  sweep([] { snapshot_on_request(true); }, {Call::kMalloc, Call::kFile, Call::kWrite});
}

// The file of --mem-snapshot, at out-of-memory or else as the heap is destroyed.
void snapshot_by_flag(bool runs_out) {
  const std::string path = scratch_path("snapshot");
  Vm vm({"--mem-snapshot=" + path, "--mem-limit=1M", "--gc-threads=1"});
  populate(vm);
  begin_refusals();
  if (runs_out) {
    check(tally_alloc(vm.self, kBlob, 1000 * kKiB) == nullptr, "the heap runs out");
    vm.audit();
  }
  vm.destroy();
  end_refusals();
  check(is_whole_snapshot(read_file(path)) || has_warned("cannot write the snapshot"), "a lost snapshot is announced");
}

TEST(FaultSweep, SnapshotAtOutOfMemory) {
  sweep([] { snapshot_by_flag(true); }, {Call::kMalloc, Call::kWrite});
}

TEST(FaultSweep, SnapshotAtDestroy) {
  sweep([] { snapshot_by_flag(false); }, {Call::kMalloc, Call::kWrite});
}

}  // namespace
}  // namespace tally::test
