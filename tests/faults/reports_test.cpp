// Reports and their files, with each call of the C library refused in turn.
#include <gtest/gtest.h>

#include <algorithm>

#include "faults/vm.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; at += part.size()) ++count;
  return count;
}

bool is_whole_json(std::string_view line) {
  return line.starts_with(R"({"format":)") && occurrences(line, R"("format":)") == 1 && line.ends_with("}\n") &&
         occurrences(line, "{") == occurrences(line, "}");
}

bool is_whole_prometheus(std::string_view text) {
  return text.starts_with("# HELP tally_uptime") && occurrences(text, "\ntally_process_unaccounted_bytes") == 1 &&
         text.ends_with('\n');
}

// `read` is given a heap with something in each of a report's lists.
void read_a_used_heap(void (*read)(const tally_heap*)) {
  Vm vm({"--gc-threads=1"});
  tally_pool* pool = tally_pool_open(vm.heap, TALLY_SPACE_MANUAL);
  tally_pool_free(pool, tally_pool_alloc(pool, 8, kBlob), 8);
  tally_gauge_register(vm.heap, "a name that needs a block of its own", "bytes");
  vm.keep_node();
  tally_collect(vm.self, TALLY_COLLECT_FULL);
  const tally_space_stats before = tally_stats_read(vm.heap).total;
  begin_refusals();
  read(vm.heap);
  check(tally_stats_read(vm.heap).total.committed_bytes == before.committed_bytes, "reading charges nothing");
}

// It is missing or whole.
void expect_text(char* text, bool (*is_whole)(std::string_view)) {
  if (given(text) == nullptr) return;
  check(is_whole(text) && occurrences(text, "node") != 0 && occurrences(text, "a name that") != 0, "a report is whole");
  std::free(text);
}

void read_reports(const tally_heap* heap) {
  expect_text(tally_report(heap, TALLY_REPORT_JSON), is_whole_json);
  expect_text(tally_report(heap, TALLY_REPORT_TEXT), [](std::string_view text) { return text.ends_with("since.\n"); });
  tally_label_stats label{};
  check(!succeeded(tally_label_stats_read(heap, &label, 1) != 0) || label.allocated_bytes == 8, "labels are right");
  tally_thread_stats thread{};
  check(!succeeded(tally_thread_stats_read(heap, &thread, 1) != 0) || thread.allocated_objects == 2, "so are threads");
}

TEST(FaultSweep, Reports) {
  sweep([] { read_a_used_heap(read_reports); }, {Call::kMalloc, Call::kFile});
}

// The metrics are first written as the heap starts.
void create_with_metrics() {
  const Options options = make_options({"--mem-metrics-file=" + scratch_path("vm.prom"), "--mem-stats-interval=1h"});
  Vm vm;
  begin_refusals();
  const bool has_started = vm.try_start(*options);
  end_refusals();
  const std::string metrics = read_file(scratch_path("vm.prom"));
  check(metrics.empty() ? !has_started || has_warned("cannot write") : is_whole_prometheus(metrics),
        "the metrics are whole");
  check(scratch_file_count() == (metrics.empty() ? 0 : 1), "no draft is left");
}

TEST(FaultSweep, CreateWithMetrics) {
  sweep(create_with_metrics, {Call::kMalloc, Call::kFile, Call::kWrite, Call::kThread});
}

std::size_t whole_json_lines(const std::string& path) {
  const std::string text = read_file(path);
  std::size_t count = 0;
  for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    count += is_whole_json(std::string_view(text).substr(start, end + 1 - start)) ? 1 : 0;
  }
  return count;
}

// The heap goes with something alive in every space.
void log_and_destroy() {
  constexpr std::size_t kCollections = 3;
  Vm vm({"--mem-stats=json", "--mem-stats-file=" + scratch_path("stats"), "--gc-log=" + scratch_path("log"),
         "--gc-log-format=json", "--gc-threads=1"});
  for (const std::size_t bytes : {sizeof(Node), 40 * kKiB}) vm.keep_node(bytes);
  vm.stock_up();
  begin_refusals();
  for (std::size_t i = 0; i < kCollections; ++i) tally_collect(vm.self, TALLY_COLLECT_YOUNG);
  vm.free_pool_blocks();
  vm.destroy();
  end_refusals();
  const std::size_t lost =
      kCollections + 1 - whole_json_lines(scratch_path("log")) - whole_json_lines(scratch_path("stats"));
  check(lost == 0 || has_warned("cannot write"), "lost output is announced");
  check(lost <= 1 || refusals().plan.aftermath != Aftermath::kNothing, "one failure costs one line");
}

TEST(FaultSweep, LogAndDestroy) { sweep(log_and_destroy, {Call::kMalloc, Call::kWrite, Call::kUnmap}); }

// What a process does only once: it loads libraries, installs handlers, and empties the files of an earlier run.
void use_for_the_first_time() {
  const std::string log = scratch_path("log");
  const std::string trace = scratch_path("trace");
  write_file(log, "An earlier run's.\n");
  const Options options = make_options({"--gc-log=" + log, "--gc-threads=1"});
  const auto use = [&] {
    Vm vm;
    if (!vm.try_start(*options)) return false;
    const bool has_pool = given(tally_pool_open(vm.heap, TALLY_SPACE_MANUAL)) != nullptr;
    if (has_pool) {
      tally_pool* pool = tally_pool_open(vm.heap, TALLY_SPACE_MANUAL);
      tally_pool_free(pool, vm.booked(tally_pool_alloc(pool, 8, 0), TALLY_SPACE_MANUAL, 8), 8);
    }
    const bool has_traced = succeeded(tally_trace_start(vm.heap, trace.c_str(), nullptr));
    if (has_traced) succeeded(tally_trace_stop(vm.heap));
    vm.audit_empty();
    return has_pool && has_traced;
  };
  begin_refusals();
  const bool has_worked = use();
  end_refusals();
  check(has_worked || use(), "a failure is not remembered");
  check(occurrences(read_file(log), "earlier") == 0, "an earlier run's output is dropped");
}

TEST(FaultSweep, FirstUseInAProcess) {
  sweep_first_use(use_for_the_first_time, {Call::kMalloc, Call::kMap, Call::kHandler, Call::kFile});
}

void read_help_for_the_first_time() {
  begin_refusals();
  const bool has_help = succeeded(*tally_options_help() != '\0');
  end_refusals();
  check(has_help || *tally_options_help() != '\0', "a failure is not remembered");
}

TEST(FaultSweep, Help) { sweep_first_use(read_help_for_the_first_time, {Call::kMalloc}); }

}  // namespace
}  // namespace tally::test
