#include "vm/tracing.h"

#include "vm/machine.h"
#include "vm/snapshot_names.h"

namespace scheme {
namespace {

// The prelude's frames are passed over, as in error messages. This bounds that search under a deep recursion there.
constexpr int kMostPreludeFrames = 256;

// What every run holds to its end is no leak: the machine's tables, and the program's code and constants.
constexpr const char* kOwnBlocks[] = {"leak:scheme::Machine::Machine", "leak:scheme::Heap::Heap",
                                      "leak:scheme::Compiler::"};

// With the calls that are inlined there. Gives whether there is room for more.
bool add_frame(tally_backtrace* stack, const Machine& machine, Value closure, const Instruction& at) {
  const auto add = [&](std::string_view function, Location where) {
    const tally_frame frame{function.data(), function.size(), machine.files[where.file].c_str(), where.line};
    return tally_backtrace_add(stack, &frame);
  };
  Location where{at.line, at.file};
  for (std::int32_t index = can_jump(at.op) ? 0 : at.jump; index != 0; index = machine.inlined_calls[index].outer) {
    add(machine.inlined_calls[index].procedure, std::exchange(where, machine.inlined_calls[index].where));
  }
  const Value name = code_of(closure)->name;
  return add(name == kFalse || bytes_of(name).empty() ? "lambda" : bytes_of(name), where);
}

void walk(tally_backtrace* stack, void* data) {
  const Machine& machine = *static_cast<const Machine*>(data);
  int passed_over = 0;
  machine.stack.walk([&](Value closure, const Instruction& at) {
    if (!Location{at.line, at.file}.in_program() && ++passed_over < kMostPreludeFrames) return true;
    return add_frame(stack, machine, closure, at) && passed_over < kMostPreludeFrames;
  });
}

}  // namespace

TracedMachine::TracedMachine(Machine& machine)
    : machine_(machine), names_(machine.heap.tally(), snapshot_names(machine)) {
  const tally_backtrace_source source{.walk = walk, .data = &machine};
  if (tally_trace_stacks_set(machine.heap.tally(), &source) != TALLY_OK) fail_out_of_memory();
  if (!tally_trace_is_running(machine.heap.tally())) return;
  for (const char* line : kOwnBlocks) tally_trace_suppress(machine.heap.tally(), line);
}

TracedMachine::~TracedMachine() {
  tally_trace_stacks_set(machine_.heap.tally(), nullptr);
  machine_.stack.restart(kFalse, kFalse);
  tally_snapshot_finish(machine_.heap.mutator());
  if (!tally_trace_is_running(machine_.heap.tally())) return;
  tally_collect(machine_.heap.mutator(), TALLY_COLLECT_FULL);
  tally_trace_teardown(machine_.heap.tally());
}

}  // namespace scheme
