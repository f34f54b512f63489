// The memory graph and its dumps, with each call of the C library refused in turn.
#include <gtest/gtest.h>

#include <protozero/pbf_reader.hpp>

#include "faults/vm.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

bool provide_a_cache(tally_graph* graph, tally_detail /*detail*/, void* /*data*/) {
  tally_node* cache = tally_node_add(graph, "vm/a_cache_with_a_long_name");
  tally_node_size(cache, 8);
  tally_node_count(cache, "object_count", 1);
  tally_node_text(cache, "policy", "the least recently used");
  tally_node_owns(cache, "tally/metadata", 1);
  return true;
}

bool has_cache_or_excuse(std::string_view output) {
  return output.contains("a_cache_with") || (has_refused() && output.contains("left out"));
}

// In the packets before any cut.
std::size_t snapshots_in(const std::string& dump) {
  constexpr protozero::pbf_tag_type kMemoryTrackerSnapshot = 73;
  std::size_t count = 0;
  try {
    for (protozero::pbf_reader trace(dump); trace.next();) {
      check(trace.tag() == 1, "a dump holds only packets");
      protozero::pbf_reader packet = trace.get_message();
      if (!packet.next(kMemoryTrackerSnapshot)) continue;
      check(has_cache_or_excuse(std::string_view(packet.get_view().to_string())), "a snapshot is whole");
      ++count;
    }
  } catch (const protozero::end_of_buffer_exception&) {
    check(has_warned("--mem-dump: cannot write"), "a dump that is cut short says so");
  }
  return count;
}

void dump_on_request() {
  const std::string path = scratch_path("dump");
  write_file(path, "An earlier one.");
  Vm vm({"--gc-threads=1"});
  vm.keep_node();
  vm.audit();
  tally_provider_add(vm.heap, "cache", provide_a_cache, nullptr);

  begin_refusals();
  if (char* text = given(tally_graph_report(vm.heap, TALLY_DETAIL_BACKGROUND, TALLY_REPORT_JSON))) {
    check(has_cache_or_excuse(text) && std::string_view(text).ends_with("}\n"), "the JSON is whole");
    std::free(text);
  }
  const bool has_dumped = succeeded(tally_graph_dump(vm.heap, TALLY_DETAIL_DETAILED, path.c_str()));
  end_refusals();
  const std::string dump = read_file(path);
  check(has_dumped ? snapshots_in(dump) == 1 : dump == "An earlier one.", "the file is replaced whole, or not at all");
  check(scratch_file_count() == 1, "no draft is left");
}

TEST(FaultSweep, DumpOnRequest) { sweep(dump_on_request, {Call::kMalloc, Call::kFile, Call::kWrite}); }

void dump_over_time() {
  const std::string path = scratch_path("dump");
  const Options options =
      make_options({"--mem-dump=" + path, "--mem-dump-detail=background", "--mem-dump-interval=1h"});
  Vm vm;
  begin_refusals();
  if (!vm.try_start(*options)) return;
  std::size_t first_bytes = 0;
  {
    const Truce truce;
    first_bytes = read_file(path).size();  // No provider could be in those.
  }
  if (given(tally_provider_add(vm.heap, "cache", provide_a_cache, nullptr)) == nullptr) return;
  vm.keep_node();
  vm.audit();
  tally_graph_teardown(vm.heap);
  vm.destroy();
  end_refusals();
  const std::size_t later = snapshots_in(read_file(path).substr(first_bytes));
  check(later == 1 || (later == 0 && has_warned("--mem-dump: cannot write")),
        "the last snapshot is there once, or its loss is announced");
}

TEST(FaultSweep, DumpOverTime) { sweep(dump_over_time, {Call::kMalloc, Call::kFile, Call::kWrite, Call::kThread}); }

}  // namespace
}  // namespace tally::test
