// Allocation traces and heap snapshots, from a program.
#include <array>
#include <tally/tally.hpp>

#include "builtins/builtins.h"
#include "text/input.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

std::string text_arg(Value value) {
  return is(value, Type::kSymbol) ? std::string(bytes_of(value)) : encode_utf8(string_arg(value));
}

std::string output_arg(Value value) { return checked_path(text_arg(value)); }

Value done(tally_status status) {
  if (status == TALLY_OK) return kUnspecified;
  throw Failure{tally_last_error(), kUndefined, status == TALLY_ERROR_IO ? ErrorKind::kFile : ErrorKind::kGeneral};
}

// (trace-start "out.tally" "sample=0") is as --mem-trace=out.tally --mem-trace-sample=0.
Value start(Machine& m, Arguments a) {
  const tally::Options options;
  if (!options) fail_out_of_memory();
  for (const Value argument : a.subspan(1)) {
    const std::string setting = text_arg(argument);
    const std::size_t equals = setting.find('=');
    done(tally_options_set(options.get(), ("mem-trace-" + setting.substr(0, equals)).c_str(),
                           equals == std::string::npos ? nullptr : &setting[equals + 1]));
  }
  return done(tally_trace_start(m.heap.tally(), output_arg(a[0]).c_str(), a.size() > 1 ? options.get() : nullptr));
}

// The collection lets the trace tell what is held from garbage.
Value stop(Machine& m, Arguments /*a*/) {
  if (tally_trace_is_running(m.heap.tally())) tally_collect(m.heap.mutator(), TALLY_COLLECT_FULL);
  return done(tally_trace_stop(m.heap.tally()));
}

Value step(Machine& m, Arguments a) {
  tally_trace_step(m.heap.tally(), a.empty() ? nullptr : text_arg(a[0]).c_str());
  return kUnspecified;
}

Value pop_owner(Machine& m, Arguments a) {
  tally_trace_owner_pop(m.heap.tally(), count_arg(a[0]));
  return kUnspecified;
}

// Any other immediate value is the address of no block, and is ignored.
const void* object_arg(Value value) {
  return as<void>(checked(value, !is_fixnum(value), "an object"), bits(value) & kTagMask);
}

Value set_owner(Machine& m, Arguments a) {
  tally_trace_owner_set(m.heap.tally(), object_arg(a[0]), a.size() > 1 ? text_arg(a[1]).c_str() : nullptr);
  return kUnspecified;
}

template <tally_access kAccess>
Value access(Machine& m, Arguments a) {
  tally_trace_access(m.heap.tally(), object_arg(a[0]), 1, kAccess);
  return kUnspecified;
}

tally_detail detail_arg(Arguments a, std::size_t index) {
  if (index >= a.size()) return TALLY_DETAIL_DETAILED;
  for (const tally_detail detail : {TALLY_DETAIL_BACKGROUND, TALLY_DETAIL_LIGHT, TALLY_DETAIL_DETAILED}) {
    if (text_arg(a[index]) == tally_detail_name(detail)) return detail;
  }
  fail_expecting("background, light or detailed", a[index]);
}

Value memory_graph(Machine& m, Arguments a) {
  const std::string format = a.size() > 1 ? text_arg(a[1]) : "text";
  if (format != "text" && format != "json") fail_expecting("text or json", a[1]);
  const tally::Heap::Report text(
      tally_graph_report(m.heap.tally(), detail_arg(a, 0), format == "json" ? TALLY_REPORT_JSON : TALLY_REPORT_TEXT));
  if (!text) fail_out_of_memory();
  return m.heap.string(decode_utf8(text.get()));
}

Value memory_dump(Machine& m, Arguments a) {
  const bool has_path = !a.empty() && a[0] != kFalse;
  return done(tally_graph_dump(m.heap.tally(), detail_arg(a, 1), has_path ? output_arg(a[0]).c_str() : nullptr));
}

constexpr auto kTracePrimitives = std::to_array<Primitive>({
    {"heap-snapshot", 1, 1, RETURNING(done(tally_snapshot_write(m.heap.mutator(), output_arg(a[0]).c_str(), 0)))},
    {"trace-start", 1, kVariadic, start},
    {"memory-graph", 0, 2, memory_graph},
    {"memory-dump", 0, 2, memory_dump},
    {"trace-flush", 0, 0, RETURNING(done(tally_trace_flush(m.heap.tally())))},
    {"trace-stop", 0, 0, stop},
    {"trace-step", 0, 1, step},
    {"%push-owner", 1, 1, RETURNING(fixnum(tally_trace_owner_push(m.heap.tally(), text_arg(a[0]).c_str())))},
    {"%pop-owner", 1, 1, pop_owner},
    {"trace-set-owner!", 1, 2, set_owner},
    {"trace-read", 1, 1, access<TALLY_ACCESS_READ>},
    {"trace-write", 1, 1, access<TALLY_ACCESS_WRITE>},
});

}  // namespace

Primitives trace_primitives() { return kTracePrimitives; }

}  // namespace scheme
