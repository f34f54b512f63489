// Tracing, with each call of the C library refused in turn.
#include <gtest/gtest.h>

#include <algorithm>

#include "faults/vm.h"
#include "mem/metadata.h"
#include "trace/code_names.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

void annotate(Vm& vm) {
  succeeded(tally_trace_suppress(vm.heap, "leak:a_function_with_a_long_name"));
  tally_trace_step(vm.heap, "step");
  tally_trace_access(vm.heap, vm.list, 8, TALLY_ACCESS_WRITE);
  tally_trace_owner_set(vm.heap, vm.list, "a label that needs a block of its own");
  tally_trace_pool* pool = given(tally_trace_pool_register(vm.heap, "a pool with a long name", TALLY_SPACE_MANUAL));
  tally_trace_pool_alloc(pool, &vm, 8, kBlob);
  tally_trace_pool_reset(pool, &vm, 8);
}

// However little of it could be written, the file is readable, and says so if it lacks anything.
void trace_everything(const Flags& flags, bool has_guest_stacks) {
  Vm vm({"--gc-nursery=copying", "--gc-threads=1"});
  const Options options = make_options(flags);
  const std::string path = scratch_path("trace");
  const tally_backtrace_source guest{.walk = [](tally_backtrace* stack, void*) {
    const tally_frame frame{.function = "main", .file = "guest.vm", .line = 7};
    tally_backtrace_add(stack, &frame);
  }};

  begin_refusals();
  if (has_guest_stacks) succeeded(tally_trace_stacks_set(vm.heap, &guest));
  const bool has_started = succeeded(tally_trace_start(vm.heap, path.c_str(), options.get()));
  const std::size_t depth = tally_trace_owner_push(vm.heap, "an owner with a long name");
  for (const std::size_t bytes : {sizeof(Node), 2 * kKiB, 40 * kKiB}) vm.keep_node(bytes);
  tally_trace_owner_pop(vm.heap, depth);
  if (has_guest_stacks) annotate(vm);
  if (!has_guest_stacks) vm.stock_up();
  tally_collect(vm.self, TALLY_COLLECT_YOUNG);
  if (has_started) succeeded(tally_trace_flush(vm.heap));
  vm.let_go();
  tally_collect(vm.self, TALLY_COLLECT_FULL);
  const bool has_stopped = has_started && succeeded(tally_trace_stop(vm.heap));
  end_refusals();

  const tally_stats stats = tally_stats_read(vm.heap);
  vm.audit_empty();
  const Recording all = Recording::of_file(path);
  if (!has_started) return;
  check(!has_stopped || all.is_complete, "a trace that stopped well is complete");
  check(all.is_complete || has_warned("tracing has stopped"), "a trace that is cut short says so");
  if (!all.is_complete) return;
  check(std::ranges::none_of(all.lives, &Life::is_leak), "a lost free is no leak");
  check(std::ranges::all_of(all.remains, [](const auto& left) { return left.held.blocks == 0; }), "nor in totals");
  if (all.loss.events() != 0 || all.run.aggregate_us != 0) return;
  for (int space = 0; space < TALLY_SPACE_METADATA; ++space) {
    check(all.counts[space] == counts_of(stats.spaces[space]), "a trace with no loss equals the counters");
  }
  const auto has_stack = [](const Life& life) { return life.of.stack != 0; };
  check(all.loss.shortened_stacks != 0 || std::ranges::all_of(all.lives, has_stack), "a lost stack is counted");
}

TEST(FaultSweep, TraceEverySpaceWithNativeStacks) {
  sweep([] { trace_everything({"--mem-trace-sample=0", "--mem-trace-spaces=all"}, false); },
        {Call::kMalloc, Call::kFile, Call::kWrite, Call::kThread});
}

TEST(FaultSweep, TraceWithGuestStacksAndOwners) {
  sweep([] { trace_everything({"--mem-trace-sample=0"}, true); }, {Call::kMalloc, Call::kWrite});
}

TEST(FaultSweep, TraceSampledTotals) {
  sweep([] { trace_everything({"--mem-trace-sample=1", "--mem-trace-totals=1h"}, true); },
        {Call::kMalloc, Call::kWrite});
}

void trace_from_creation_to_destruction() {
  const std::string path = scratch_path("trace");
  const Options options = make_options({"--mem-trace=" + path, "--mem-trace-sample=0", "--mem-trace-stacks=none"});
  Vm vm;
  begin_refusals();
  if (!vm.try_start(*options)) return;
  vm.keep_node();
  vm.destroy();
  end_refusals();
  const Recording all = Recording::of_file(path);
  check(all.is_complete ? all.lives.size() == vm.length || all.loss.events() != 0 : has_warned("tracing has stopped"),
        "the trace has the object, or says that it may not");
}

TEST(FaultSweep, TraceByFlag) { sweep(trace_from_creation_to_destruction, {Call::kMalloc, Call::kThread}); }

// The writer hears of a change only if it succeeds, so a failed one must leave the two sides agreeing.
void rename_code() {
  trace::CodeNames names;
  names.assign(100, 200, "the first name of this code");
  begin_refusals();
  const bool is_renamed = try_grow([&] { names.assign(100, 200, "the second name of this code"); });
  check(names.name_at(150).starts_with(is_renamed ? "the second" : "the first"), "a failure changes nothing");
}

TEST(FaultSweep, RenameCode) { sweep(rename_code, {Call::kMalloc}); }

}  // namespace
}  // namespace tally::test
