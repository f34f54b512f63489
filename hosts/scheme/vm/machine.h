// All the state of one Scheme program.
#pragma once

#include <string>
#include <vector>

#include "vm/stack.h"
#include "vm/weak.h"

namespace scheme {

class Compiler;
struct Machine;

// A primitive's arguments lie on the VM stack, so they are roots: read them again after allocating.
using Arguments = std::span<const Value>;

struct Primitive {
  std::string_view name;
  std::uint32_t min_arguments, max_arguments;
  Value (*function)(Machine&, Arguments);
};

// A call that has no frame, as the compiler has put the procedure's body in its place. Traces still show it.
struct InlinedCall {
  std::string procedure;
  Location where;
  std::int32_t outer = 0;  // The inlined call that it is inside, if any.
};

struct Machine {
  Machine(tally_heap* tally, const std::vector<Primitive>& all)
      : heap(tally), primitives(all.begin(), all.end(), heap.tables(Table::kPrimitives)) {}

  // Calls `procedure` with one argument, and raises each Failure in Scheme. Throws one that nothing there can catch.
  void run(Value procedure, Value argument);

  Heap heap;
  Stack stack{heap};
  Housekeeper housekeeper{heap, stack};
  std::pmr::vector<Primitive> primitives;
  Root raise{heap, kFalse};  // The prelude's, once the program uses exceptions.
  Root current_input{heap, kFalse}, current_output{heap, kFalse}, current_error{heap, kFalse};
  std::vector<std::string> files{"prelude"};
  std::vector<InlinedCall> inlined_calls{1};
  std::vector<std::string> command_line;
  Compiler* compiler = nullptr;
};

// Runs from the stack's `pc` until the oldest frame returns.
void interpret(Machine& machine);

// A call of anything but a closure that takes exactly the arguments given.
struct Call {
  Value procedure;
  Value* arguments;
  std::size_t count;
};

// Either turns `call` into a plain closure call and gives kUndefined, or runs its primitive and gives the result.
Value adapt(Machine& machine, Call& call);

// Puts the primitive's name in front of the message, if programs know it by that name.
void blame(const Primitive& primitive, Failure& failure);

[[gnu::always_inline]] inline Value call_primitive(Machine& machine, const Primitive& primitive, Arguments arguments) {
  try {
    return primitive.function(machine, arguments);
  } catch (Failure& failure) {
    blame(primitive, failure);
    throw;
  }
}

}  // namespace scheme
