// Arguments that are wrong, or that ask for nothing.
#include <gtest/gtest.h>

#include <array>
#include <cstring>

#include "support/test_heap.h"

namespace tally::test {
namespace {

// A struct from a later header, with a field set that this library does not know.
template <class Struct>
struct Newer {
  Struct known{};
  std::uint64_t unknown = 1;
};

void expect_refusal(bool has_failed, const char* cause) {
  EXPECT_TRUE(has_failed) << cause;
  EXPECT_NE(std::strstr(tally_last_error(), cause), nullptr) << cause << " is not in: " << tally_last_error();
  tally_options_set(nullptr, nullptr, nullptr);  // So that the next cannot pass on this message.
}
void expect_refusal(tally_status status, const char* cause) { expect_refusal(status == TALLY_ERROR_INVALID, cause); }
void expect_refusal(const void* result, const char* cause) { expect_refusal(result == nullptr, cause); }

class Arguments : public testing::Test {
 protected:
  const TestHeap owner;
  tally_heap* const heap = owner.get();
  tally_mutator* const self = owner.self();
  const Rooted<Node> node{self, new_node(self)};
  tally_code* const code = tally_code_alloc(heap, 16);
  const std::string long_text = std::string(5000, 'x');
};

TEST_F(Arguments, NewerStructsAreRefused) {
  const Newer<tally_type_info> type{{.name = "newer"}};
  expect_refusal(tally_impl_type_register(heap, &type.known, sizeof type) == 0, "newer libtally");
  const Newer<tally_encoding> encoding;
  expect_refusal(tally_impl_encoding_set(heap, &encoding.known, sizeof encoding), "newer libtally");
  const Newer<tally_stack_info> stack;
  expect_refusal(tally_impl_stack_new(self, &stack.known, sizeof stack), "newer libtally");
  const Newer<tally_code_refs> refs;
  expect_refusal(tally_impl_code_track(self, code, &refs.known, sizeof refs), "newer libtally");
  const Newer<tally_backtrace_source> source;
  expect_refusal(tally_impl_trace_stacks_set(heap, &source.known, sizeof source), "newer libtally");
  const Newer<tally_threshold_info> threshold;
  expect_refusal(tally_impl_threshold_add(heap, &threshold.known, sizeof threshold), "too old");
}

TEST_F(Arguments, NullsAreRefused) {
  expect_refusal(tally_heap_create(nullptr, nullptr), "`heap` is null");
  expect_refusal(tally_encoding_set(heap, nullptr), "it is null");
  expect_refusal(tally_stack_new(self, nullptr), "is null");
  expect_refusal(tally_code_track(self, code, nullptr), "is null");
  expect_refusal(tally_finalizer_add(self, node.get(), nullptr, nullptr), "finalizer is null");
  expect_refusal(tally_scan_range_add(heap, nullptr, 8), "no memory");
  expect_refusal(tally_trace_start(heap, nullptr, nullptr), "path is empty");
  const Options options = make_options();
  int count = 1;
  expect_refusal(tally_options_parse(options.get(), nullptr, nullptr), "argc or argv");
  expect_refusal(tally_options_parse(options.get(), &count, nullptr), "argc or argv");
  EXPECT_EQ(tally_options_offer(options.get(), nullptr), TALLY_OFFER_NOT_MINE);
  for (const char* bare : {"mem-stats-file", "mem-metrics-file", "mem-trace", "mem-dump", "mem-snapshot"}) {
    expect_refusal(tally_options_set(options.get(), bare, nullptr), "needs a value");
    expect_refusal(tally_options_set(options.get(), bare, " "), "bad value");
  }
}

TEST_F(Arguments, DescriptionsOutOfRangeAreRefused) {
  const auto refuses_type = [&](const tally_type_info& info) { return tally_type_register(heap, &info) == 0; };
  expect_refusal(refuses_type({.name = ""}), "needs a name");
  expect_refusal(refuses_type({.name = long_text.c_str()}), "longer than 1024");
  expect_refusal(refuses_type({.name = "far", .tail_refs = std::size_t{1} << 40}), "32 GiB");
  const tally_encoding overlapping{.test_mask = 1, .test_bits = 1, .address_mask = UINT64_MAX};
  expect_refusal(tally_encoding_set(heap, &overlapping), "takes in bits");

  expect_refusal(tally_scan_conservatively(heap, 0), "cannot scan");
  expect_refusal(tally_scan_conservatively(heap, 1U << 20), "cannot scan");
  expect_refusal(tally_scan_range_add(heap, heap, SIZE_MAX), "no memory");
  const tally_stack_info wrapping{.memory = heap, .size = SIZE_MAX};
  expect_refusal(tally_stack_new(self, &wrapping), "low end");
  expect_refusal(tally_gauge_register(heap, "gauge", long_text.c_str()), "no longer");
  expect_refusal(tally_pin(self, reinterpret_cast<char*>(node.get()) + 1), "no object");
  expect_refusal(tally_unpin(self, heap), "no object");

  const auto add_threshold = [&](tally_threshold_info info) {
    info.bytes = 1;
    info.callback = [](const tally_crossing*, void*) {};
    return tally_threshold_add(heap, &info);
  };
  expect_refusal(add_threshold({.level = static_cast<tally_level>(3)}), "no tally_level");
  expect_refusal(add_threshold({.scope = TALLY_SCOPE_SPACE, .space = TALLY_SPACE_CODE, .level = TALLY_LEVEL_LIVE}),
                 "only the collected");
}

TEST_F(Arguments, ReferencesMustLieInCodeOfThisHeap) {
  const auto track = [&](tally_code* block, const tally_code_refs& refs) {
    return tally_code_track(self, block, &refs);
  };
  constexpr std::array<std::size_t, 2> kOffsets{0, 9};
  expect_refusal(track(code, {.ref_count = 1}), "offsets are null");
  expect_refusal(track(code, {.values = kOffsets.data(), .value_count = 2}), "offset 9");
  expect_refusal(track(tally_code_alloc(heap, 4), {.refs = kOffsets.data(), .ref_count = 1}), "has 4 bytes");
  expect_refusal(track(code, {.owner = heap}), "no object");
  const OwnedHeap other = make_heap();
  expect_refusal(track(tally_code_alloc(other.get(), 16), {}), "another heap");
}

TEST_F(Arguments, TracingRefusesWhatItCannotRecord) {
  expect_refusal(tally_trace_suppress(heap, ""), "a suppression has");
  expect_refusal(tally_trace_suppress(heap, long_text.c_str()), "a suppression has");
  expect_refusal(tally_trace_name_code(code, 0, 0, "name"), "cannot name");
  expect_refusal(tally_trace_name_code(code, 17, 1, "name"), "cannot name");
  expect_refusal(tally_trace_name_code(code, 8, 9, "name"), "cannot name");
  expect_refusal(tally_trace_pool_register(heap, "pool", TALLY_SPACE_METADATA), "any space but");
  const Options crossed = make_options({"--mem-trace-min=2K", "--mem-trace-max=1K"});
  expect_refusal(tally_trace_start(heap, "/dev/null", crossed.get()), "--mem-trace-m");

  tally_trace_pool* const pool = tally_trace_pool_register(heap, "pool", TALLY_SPACE_MANUAL);
  EXPECT_NE(tally_trace_pool_register(heap, "other", TALLY_SPACE_MANUAL), pool);
  EXPECT_NE(tally_trace_pool_register(heap, "pool", TALLY_SPACE_INTERNAL), pool);
  EXPECT_EQ(tally_trace_pool_register(heap, "pool", TALLY_SPACE_MANUAL), pool);
}

TEST_F(Arguments, NullsAndEmptyRangesThatAreAcceptedChangeNothing) {
  tally_pool* const pool = tally_pool_open(heap, TALLY_SPACE_MANUAL);
  tally_arena* const arena = tally_arena_new(heap);
  const tally_space_stats before = owner.stats().total;
  tally_external_untie(self, nullptr);
  tally_finalizer_cancel(self, nullptr);
  tally_threshold_remove(heap, nullptr);
  tally_pool_free_aligned(pool, nullptr, 8, 64);
  tally_arena_reset(arena);
  tally_scan_range_remove(heap, heap, 8);
  tally_gauge_add(nullptr, 1);
  tally_trace_pool_alloc(nullptr, heap, 8, 0);
  tally_trace_pool_free(nullptr, heap);
  tally_trace_pool_reset(nullptr, heap, 8);
  tally_trace_access(heap, heap, 0, TALLY_ACCESS_READ);
  tally_trace_owner_set(heap, node.get(), "no trace is running");
  EXPECT_EQ(tally_code_write(code, 16, nullptr, 0), TALLY_OK);
  EXPECT_EQ(tally_code_publish(code), TALLY_OK);
  EXPECT_EQ(tally_code_patch(code, 16, nullptr, 0), TALLY_OK);
  const tally_space_stats after = owner.stats().total;
  EXPECT_EQ(std::memcmp(&before, &after, sizeof before), 0);
}

}  // namespace
}  // namespace tally::test
