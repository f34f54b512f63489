#include "compiler/analysis.h"

#include <algorithm>
#include <array>

namespace scheme {
namespace {

using Kind = Node::Kind;
using enum FastPath::Shape;

constexpr int kInlineBudget = 24;  // Nodes, those of nested inlined calls included.

constexpr FastPath type_test(std::string_view primitive, Type type) {
  return {primitive, 1, kTest, Op::kIfType, {}, fixnum(static_cast<int>(type))};
}

constexpr auto kFastPaths = std::to_array<FastPath>({
    {"+", 2, kValue, Op::kAdd, Op::kAddConstant},
    {"-", 2, kValue, Op::kSubtract, Op::kSubtractConstant},
    {"*", 2, kValue, Op::kMultiply},
    {"/", 2, kValue, Op::kDivide},
    {"quotient", 2, kValue, Op::kQuotient},
    {"remainder", 2, kValue, Op::kRemainder},
    {"modulo", 2, kValue, Op::kModulo},
    {"cons", 2, kValue, Op::kCons},
    {"car", 1, kValue, Op::kCar},
    {"cdr", 1, kValue, Op::kCdr},
    {"vector-length", 1, kValue, Op::kVectorLength},
    {"vector-ref", 2, kValue, Op::kVectorRef},
    {"string-length", 1, kValue, Op::kStringLength},
    {"string-ref", 2, kValue, Op::kStringRef},
    {"bytevector-u8-ref", 2, kValue, Op::kBytevectorRef},
    {"%record-ref", 3, kValue, Op::kPrimitive, Op::kRecordRef},
    {"%apply", 2, kValue, Op::kApply},
    {"%apply-values", 2, kValue, Op::kApplyValues},
    {"set-car!", 2, kEffect, Op::kSetCar},
    {"set-cdr!", 2, kEffect, Op::kSetCdr},
    {"vector-set!", 3, kEffect, Op::kVectorSet},
    {"%record-set!", 4, kEffect, Op::kPrimitive, Op::kRecordSet},
    {"not", 1, kTest, Op::kIfTrue},
    {"pair?", 1, kTest, Op::kIfPair},
    {"null?", 1, kTest, Op::kIfEqConstant, {}, kNil},
    type_test("symbol?", Type::kSymbol),
    type_test("vector?", Type::kVector),
    type_test("string?", Type::kString),
    {"eq?", 2, kTest, Op::kIfEq, Op::kIfEqConstant},
    {"eqv?", 2, kTest, Op::kIfEqv, Op::kIfEqConstant},
    {"char=?", 2, kTest, Op::kIfSameChar},
    {"%record?", 2, kTest, Op::kIfRecord},
    {"=", 2, kTest, Op::kIfEqual, Op::kIfEqualConstant},
    {"<", 2, kTest, Op::kIfLess, Op::kIfLessConstant},
    {">", 2, kTest, Op::kIfGreater, Op::kIfGreaterConstant},
    {"<=", 2, kTest, Op::kIfAtMost, Op::kIfAtMostConstant},
    {">=", 2, kTest, Op::kIfAtLeast, Op::kIfAtLeastConstant},
});

// These call an argument in tail position, so programs may loop through them.
constexpr std::array<std::string_view, 7> kTailCallers = {
    "apply", "call/cc", "call-with-current-continuation", "call-with-values", "%receive", "%guard", "eval"};

}  // namespace

Global* global_called(const Node* call) {
  return call->children[0]->kind == Kind::kGlobal ? call->children[0]->global->actual() : nullptr;
}

const FastPath* find_fast_path(std::string_view primitive, std::size_t operands) {
  const auto* path = std::ranges::find(kFastPaths, primitive, &FastPath::primitive);
  return path != kFastPaths.end() && path->operands == operands ? path : nullptr;
}

bool keeps_caller(const Global& callee) {
  return callee.is_builtin && std::ranges::count(kTailCallers, callee.name) == 0;
}

const Primitive* Analysis::primitive_called(const Node* call) const {
  const Global* callee = global_called(call);
  if (callee == nullptr || !callee->primitive) return nullptr;
  const Primitive& primitive = machine_.primitives[*callee->primitive];
  const std::size_t count = call->arguments().size();
  return count >= primitive.min_arguments && count <= primitive.max_arguments ? &primitive : nullptr;
}

const Node* Analysis::lambda_called(const Node* call) const {
  const Global* callee = global_called(call);
  if (callee == nullptr || callee->writes != 1 || !(callee->is_builtin || sees_whole_program_)) return nullptr;
  return callee->lambda != nullptr && callee->lambda->takes(call->arguments().size()) ? callee->lambda : nullptr;
}

bool Analysis::should_inline(const Node* call) const {
  int budget = kInlineBudget;
  return can_inline(call, budget);
}

bool Analysis::can_inline(const Node* call, int& budget) const {
  const Node* lambda = lambda_called(call);
  // A name that shadows a builtin has two values in turn.
  return lambda != nullptr && global_called(call)->builtin == nullptr && fits(lambda->last(), budget);
}

bool Analysis::fits(const Node* node, int& budget) const {
  const auto all_fit = [&](std::span<Node* const> nodes) {
    return std::ranges::all_of(nodes, [&](const Node* child) { return fits(child, budget); });
  };
  if (--budget < 0) return false;
  switch (node->kind) {
    case Kind::kConstant:  // A copy of any other constant would not be `eq?` to the original.
      return node->datum->kind == Syntax::Kind::kImmediate || node->datum->kind == Syntax::Kind::kFlonum ||
             node->datum->is_symbol();
    case Kind::kCall: {
      const Primitive* primitive = primitive_called(node);
      const bool needs_own_frame =
          primitive != nullptr && primitive->name.starts_with('%') && !primitive->name.starts_with("%record");
      return !needs_own_frame && (primitive != nullptr || can_inline(node, budget)) && all_fit(node->arguments());
    }
    case Kind::kLambda:
    case Kind::kLoop:
    case Kind::kSetLocal:
      return false;
    default:
      return all_fit(node->children);
  }
}

Effects Analysis::effects(const Node* node) const {
  if (node->kind == Kind::kConstant) return kNone;
  if (node->kind == Kind::kLocal) return node->variable->is_assigned ? kReads : kNone;
  if (node->kind == Kind::kGlobal) return kReads;
  const Primitive* primitive = node->kind == Kind::kCall ? primitive_called(node) : nullptr;
  const FastPath* path = primitive != nullptr ? find_fast_path(primitive->name, node->arguments().size()) : nullptr;
  if (path == nullptr || path->shape == kEffect) return kAny;
  Effects most = path->op >= Op::kAdd && path->op <= Op::kModulo ? kNone : kReads;
  for (const Node* argument : node->arguments()) most = std::max(most, effects(argument));
  return most;
}

}  // namespace scheme
