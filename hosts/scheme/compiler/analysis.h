// What the code generator may assume about calls.
#pragma once

#include "compiler/tree.h"
#include "vm/machine.h"

namespace scheme {

// An instruction that does the usual cases of a primitive.
struct FastPath {
  enum class Shape : std::uint8_t { kValue, kEffect, kTest };

  std::string_view primitive;
  std::size_t operands;
  Shape shape;
  Op op;
  std::optional<Op> with_constant = {};  // For when the last operand is known, and goes in `x`.
  Value x = kUndefined;
};

// How far an expression may be moved. Two may swap if their sum is at most kAny.
enum Effects : std::uint8_t { kNone = 0, kReads = 1, kAny = 2 };

class Analysis {
 public:
  Analysis(const Machine& machine, bool sees_whole_program)
      : machine_(machine), sees_whole_program_(sees_whole_program) {}

  // The primitive that `call` calls, if that is certain and it accepts the arguments.
  [[nodiscard]] const Primitive* primitive_called(const Node* call) const;
  // The lambda that `call` calls by a global name, if that is certain and it accepts the arguments.
  [[nodiscard]] const Node* lambda_called(const Node* call) const;
  // Whether that lambda is small and, once inlined, calls only primitives.
  [[nodiscard]] bool should_inline(const Node* call) const;
  [[nodiscard]] Effects effects(const Node* node) const;

 private:
  bool can_inline(const Node* call, int& budget) const;
  bool fits(const Node* node, int& budget) const;

  const Machine& machine_;
  bool sees_whole_program_;
};

Global* global_called(const Node* call);
const FastPath* find_fast_path(std::string_view primitive, std::size_t operands);

// Whether a call from the program must keep its frame, so that an error inside the prelude can name its line.
bool keeps_caller(const Global& callee);

}  // namespace scheme
