#include "vm/machine.h"

#include <algorithm>
#include <new>

#include "vm/utf8.h"

namespace scheme {
namespace {

[[noreturn]] void fail_arity(Value name, std::size_t min, std::size_t max, std::size_t given) {
  std::string expected = std::to_string(min);
  if (max != min) expected = max == kVariadic ? "at least " + expected : expected + " to " + std::to_string(max);
  const std::string_view procedure = name == kFalse ? "lambda" : bytes_of(name);
  fail(std::string(procedure) + ": wrong number of arguments: expected " + expected + ", got " + std::to_string(given));
}

bool accepts(Value closure, std::size_t count) {
  return count >= code_of(closure)->required && count <= code_of(closure)->arity;
}

// Prepares the call of `raise`. An error from C++ is never continued, so its frames can go first. That also frees
// what they held, and leaves a handler room to run after a stack overflow.
void raise_in_scheme(Machine& machine, Failure& failure) {
  if (!failure.where.in_program()) failure.where = machine.stack.program_location();
  if (machine.raise == kFalse) throw std::move(failure);
  Heap& heap = machine.heap;
  machine.stack.restart(kFalse, kFalse);
  if (failure.kind == ErrorKind::kOutOfMemory) tally_open_reserve(heap.tally());
  try {
    const Root irritants(heap, failure.irritant == kUndefined ? kNil : heap.cons(failure.irritant, kNil));
    const Value message = heap.string(decode_utf8(failure.message));
    const Value error = heap.error(failure.kind, message, irritants, failure.where);
    machine.stack.restart(machine.raise, error);
  } catch (Failure& no_room) {
    no_room.where = failure.where;
    if (failure.kind == ErrorKind::kOutOfMemory) throw;  // Even the reserve is spent.
    raise_in_scheme(machine, no_room);
  }
}

}  // namespace

void Machine::run(Value procedure, Value argument) {
  stack.restart(procedure, argument);
  for (;;) {
    try {
      try {
        return interpret(*this);
      } catch (const std::bad_alloc&) {
        fail_out_of_memory();
      }
    } catch (Failure& failure) {
      raise_in_scheme(*this, failure);
    }
  }
}

void blame(const Primitive& primitive, Failure& failure) {
  if (primitive.name.starts_with('%') || failure.kind == ErrorKind::kOutOfMemory) return;
  failure.message.insert(0, std::string(primitive.name) + ": ");
}

Value adapt(Machine& machine, Call& call) {
  if (is(call.procedure, Type::kPrimitive)) {
    const Primitive& primitive = machine.primitives[static_cast<std::size_t>(fixnum_of(slot(call.procedure, 0)))];
    if (call.count < primitive.min_arguments || call.count > primitive.max_arguments) {
      fail_arity(slot(call.procedure, 1), primitive.min_arguments, primitive.max_arguments, call.count);
    }
    return call_primitive(machine, primitive, {call.arguments, call.count});
  }
  if (is(call.procedure, Type::kCaseLambda)) {
    const std::span<Value> clauses = slots(call.procedure);
    const auto found = std::ranges::find_if(clauses, [&](Value clause) { return accepts(clause, call.count); });
    if (found == clauses.end()) {
      fail("wrong number of arguments: no clause takes " + std::to_string(call.count) + " in", call.procedure);
    }
    call.procedure = *found;
  }
  if (!is(call.procedure, Type::kClosure)) fail("not a procedure:", call.procedure);
  const Code& code = *code_of(call.procedure);
  if (!accepts(call.procedure, call.count)) fail_arity(code.name, code.required, code.arity, call.count);
  if (code.arity == kVariadic) {
    const Root closure(machine.heap, call.procedure);
    call.arguments[code.required] = machine.heap.list({call.arguments + code.required, call.count - code.required});
    call = {closure, call.arguments, code.required + std::size_t{1}};
  }
  return kUndefined;
}

}  // namespace scheme
