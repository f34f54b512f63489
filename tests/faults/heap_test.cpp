// A heap's life, with each call of the C library refused in turn.
#include <gtest/gtest.h>

#include <cstring>

#include "faults/vm.h"
#include "guest/process.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

constexpr std::uint64_t kContainerBytes = 64 * kMiB;

void create_and_register() {
  Vm vm;
  vm.os.cgroup_root = scratch_path("");
  std::filesystem::create_directories(scratch_path("proc/self"));
  write_file(scratch_path("proc/self/cgroup"), "0::/\n");
  write_file(scratch_path("proc/self/mountinfo"), "1 0 0:1 / / rw - cgroup2 cgroup2 rw\n");
  write_file(scratch_path("memory.max"), std::to_string(kContainerBytes));
  std::array<char, 40> flag{"--gc-trigger=occupancy:50"};
  std::array<char*, 3> words{flag.data(), flag.data(), nullptr};
  int count = 2;

  begin_refusals();
  const Options options(given(tally_options_new()), tally_options_free);
  if (options == nullptr) return;
  succeeded(tally_options_set(options.get(), "mem-trace-spaces", "object, humongous, manual"));
  check(succeeded(tally_options_parse(options.get(), &count, words.data())) == (count == 1),
        "it parses all or nothing");
  if (!vm.try_start(*options, TALLY_SCAN_THREADS | TALLY_SCAN_STATICS)) return;
  check(tally_limit_read(vm.heap).source_bytes == kContainerBytes, "the container's limit is not missed");

  succeeded(tally_roots_add(vm.heap, [](tally_visitor*, void*) {}, nullptr));
  succeeded(tally_weak_roots_add(vm.heap, [](tally_visitor*, void*) {}, nullptr));
  succeeded(tally_listener_add(vm.heap, [](const tally_gc_event*, void*) {}, nullptr));
  given(tally_gauge_register(vm.heap, "a name that needs a block of its own", "bytes"));
  const tally_threshold_info threshold{.bytes = kMiB, .callback = [](const tally_crossing*, void*) {}};
  given(tally_threshold_add(vm.heap, &threshold));
  vm.audit_empty();
}

TEST(FaultSweep, Create) { sweep(create_and_register, {Call::kMalloc, Call::kFile, Call::kThread, Call::kHandler}); }

void allocate_in_every_space() {
  Vm vm({"--gc-threads=1"});
  begin_refusals();
  for (int round = 0; round < 2; ++round) {  // The second reuses what the first gave back.
    for (const std::size_t bytes : {sizeof(Node), 2 * kKiB, 40 * kKiB}) {
      vm.keep_node(bytes);
      vm.keep_node(bytes, /*non_movable=*/true);
    }
    const Rooted<void> lasting(vm.self, vm.try_allocate(kBlob, 20 * kKiB));
    if (void* blob = vm.try_allocate(kBlob, 64)) {
      vm.booked(tally_resize(vm.self, blob, 30 * kKiB), TALLY_SPACE_HUMONGOUS, 30 * kKiB);
    }
    if (round == 0) vm.stock_up();
    vm.audit();
    vm.let_go();
    tally_trim(vm.self);
  }
  vm.audit_empty();
}

TEST(FaultSweep, AllocateInEverySpace) {
  sweep(allocate_in_every_space, {Call::kMalloc, Call::kMap, Call::kUnmap, Call::kAdvise, Call::kFile, Call::kHandler});
}

// Each kind of record, for more objects than its first block or table takes.
void hold_by_records() {
  constexpr std::size_t kCount = 130;
  struct Records {
    tally_handle* handle;
    tally_weak* weak;
    tally_stack* stack;
    const Node* pinned;
  };
  Vm vm({"--gc-nursery=copying"});
  std::array<Records, kCount> all{};
  int finalizers = 0;
  vm.stock_up();
  for (std::size_t i = 0; i < kCount; ++i) vm.keep_node();

  begin_refusals();
  for (const Node* node = vm.list; node != nullptr; node = node->next) {
    const tally_stack_info owned{.owner = node};
    all[node->number - 1] = {given(tally_handle_new(vm.self, node)), given(tally_weak_new(vm.self, node)),
                             node->number % 2 == 0 ? given(tally_stack_new(vm.self, &owned)) : nullptr,
                             node->number % 2 == 0 && succeeded(tally_pin(vm.self, node)) ? node : nullptr};
    const tally_finalize_fn count_down = [](tally_mutator*, void*, void* count) { --*static_cast<int*>(count); };
    if (given(tally_finalizer_add(vm.self, node, count_down, &finalizers)) != nullptr) ++finalizers;
  }
  constexpr std::size_t kOffset = 8;
  const tally_code_refs refs{.refs = &kOffset, .ref_count = 1};
  tally_code_patch(vm.code, kOffset, &vm.list->next, sizeof(Node*));
  const bool is_tracked = succeeded(tally_code_track(vm.self, vm.code, &refs));
  tally_leave(vm.self);
  tally_enter(vm.self);
  tally_collect(vm.self, TALLY_COLLECT_YOUNG);
  tally_collect(vm.self, TALLY_COLLECT_COMPACT);
  vm.audit();

  const char* const in_code = static_cast<const char*>(tally_code_address(vm.code)) + kOffset;
  check(!is_tracked || std::memcmp(in_code, &vm.list->next, sizeof(Node*)) == 0, "code follows a move");
  for (const Node* node = vm.list; node != nullptr; node = node->next) {
    const Records& records = all[node->number - 1];
    check(records.handle == nullptr || tally_handle_get(records.handle) == node, "a handle follows its object");
    check(records.weak == nullptr || tally_weak_get(records.weak) == node, "a weak handle follows its object");
    check(records.pinned == nullptr || tally_unpin(vm.self, node) == TALLY_OK, "a pinned object stays");
    tally_handle_free(vm.self, records.handle);
    tally_weak_free(vm.self, records.weak);
    tally_stack_free(vm.self, records.stack);
  }
  vm.let_go();
  tally_collect(vm.self, TALLY_COLLECT_FULL);
  tally_finalizers_run(vm.self, SIZE_MAX);
  check(finalizers == 0, "each finalizer runs once");
  vm.audit_empty();
}

TEST(FaultSweep, RootsAndWeakRecords) { sweep(hold_by_records, {Call::kMalloc}); }

struct Ephemeron {
  tally_header header;
  tally_weak_link link;
  Node* key;
  Node* value;
};

// Old objects are given young ones, a chain of ephemerons outgrows its table, and sparse regions are evacuated.
void collect_under(const char* nursery) {
  constexpr std::size_t kChain = 40;
  Vm vm({nursery, "--gc-threads=1"});
  const tally_type_info info{.name = "ephemeron",
                             .refs = TALLY_REF(Ephemeron, key) | TALLY_REF(Ephemeron, value),
                             .weak = TALLY_REF(Ephemeron, key),
                             .dependents = TALLY_REF(Ephemeron, value)};
  const tally_type ephemeron = tally_type_register(vm.heap, &info);
  vm.keep_node();
  {
    const Rooted<Array> table(vm.self, vm.try_allocate(kArray, Array::size_for(kChain)));
    Node* key = vm.list;
    for (std::size_t i = kChain; i-- > 0;) {
      auto* entry = static_cast<Ephemeron*>(vm.try_allocate(ephemeron, sizeof(Ephemeron)));
      entry->key = key;
      entry->value = key = static_cast<Node*>(vm.try_allocate(kNode, sizeof(Node)));
      table->slots()[i] = reinterpret_cast<Node*>(entry);
    }

    begin_refusals();
    for (const tally_collect_kind kind : {TALLY_COLLECT_YOUNG, TALLY_COLLECT_YOUNG, TALLY_COLLECT_COMPACT}) {
      auto* young = static_cast<Node*>(vm.try_allocate(kNode, sizeof(Node)));
      Node* const holder = vm.list;
      if (young != nullptr) young->number = 77;
      tally_store(vm.self, holder, &holder->other, young);
      for (int i = 0; i < 10; ++i) static_cast<void>(vm.try_allocate(kBlob, 16'000));
      tally_collect(vm.self, kind);
      check(young == nullptr || vm.list->other->number == 77, "an old object keeps a young one");
    }
    vm.audit();
    for (std::size_t i = 0; i < kChain; ++i) {
      check(reinterpret_cast<Ephemeron*>(table->slots()[i])->value != nullptr, "a live key keeps its value");
    }
  }
  vm.let_go();
  vm.audit_empty();
}

TEST(FaultSweep, CollectByCopying) {
  sweep([] { collect_under("--gc-nursery=copying"); }, {Call::kMalloc, Call::kAdvise});
}

TEST(FaultSweep, CollectInPlace) {
  sweep([] { collect_under("--gc-nursery=in-place"); }, {Call::kMalloc, Call::kAdvise});
}

void collect_with_helpers() {
  Vm vm({"--gc-threads=3"});
  for (int i = 0; i < 10'000; ++i) vm.keep_node(sizeof(Node) + i % 2 * 8);  // A row of like ones is too quick to share.
  begin_refusals();
  tally_collect(vm.self, TALLY_COLLECT_FULL);
  vm.audit();
  check(tally_stats_read(vm.heap).heap.live_objects == vm.length, "the helpers count exactly");
}

TEST(FaultSweep, CollectWithHelpers) { sweep(collect_with_helpers, {Call::kMalloc, Call::kThread}); }

void go_idle() {
  Vm vm({"--mem-idle=1ms", "--gc-threads=1"});
  begin_refusals();
  const bool is_large = vm.try_allocate(kBlob, 9 * kMiB) != nullptr;
  end_refusals();
  check(!is_large || eventually([&] {
    tally_leave(vm.self);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    tally_enter(vm.self);
    return tally_stats_read(vm.heap).heap.committed_bytes == 0;
  }),
        "an idle heap shrinks once the OS gives it a thread");
  vm.audit_empty();
}

TEST(FaultSweep, GoIdle) { sweep(go_idle, {Call::kThread}); }

std::size_t code_mappings() {
  const Truce truce;
  const std::string maps = read_file("/proc/self/maps");
  std::size_t count = 0;
  for (std::size_t at = 0; (at = maps.find("tally-code", at)) != std::string::npos; ++at) ++count;
  return count;
}

void fork_with_code() {
  Vm vm({"--gc-threads=1"});
  vm.keep_node();
  vm.stock_up();
  const std::size_t mappings = code_mappings();
  begin_refusals();
  const pid_t child = fork();
  if (child == 0) {
    const bool could_unmap = (refusals().kinds & bit_of(Call::kUnmap)) == 0;
    check(!could_unmap || code_mappings() <= mappings, "the child holds no spare copy of the code");
    succeeded(tally_code_patch(vm.code, 0, "", 1));
    vm.audit();
    _exit(0);
  }
  check(succeeds(child), "the child carries on");
  vm.let_go();
  vm.audit_empty();
}

TEST(FaultSweep, Fork) { sweep(fork_with_code, {Call::kMap, Call::kFile}); }

}  // namespace
}  // namespace tally::test
