#include "compiler/generator.h"

#include <algorithm>

namespace scheme {
namespace {

using Kind = Node::Kind;

bool is_true(const Syntax* datum) { return datum->kind != Syntax::Kind::kImmediate || datum->immediate != kFalse; }

}  // namespace

void Generator::generate(Machine& machine, const Analysis& analysis, Function& function) {
  Generator generator(machine, analysis, function);
  function.where = function.lambda->where;
  for (Variable* parameter : function.lambda->variables) generator.bind(parameter, function.push());
  function.top += 2;  // The closure and the return link.
  function.place(function.start);
  for (const Variable* parameter : function.lambda->variables) generator.box_if_assigned(parameter);
  generator.compile(function.lambda->last(), {Target::kReturn});
}

void Generator::compile(const Node* node, const Target& target) {
  const std::size_t top = out_.top;
  const Location where = out_.where;
  const std::int32_t inlined_call = out_.inlined_call;
  // Errors in an inlined builtin or record accessor belong to its caller's line.
  const bool is_accessor = is_inlining_ && node->kind == Kind::kCall && global_called(node)->name.starts_with('%');
  if (node->where.in_program() && !is_accessor) {
    out_.where = node->where;
    out_.inlined_call = inlined_call_;
  }
  compile_in_place(node, target);
  out_.top = top;
  out_.where = where;
  out_.inlined_call = inlined_call;
}

void Generator::compile_in_place(const Node* node, const Target& target) {
  const std::size_t result = slot_for(target);
  switch (node->kind) {
    case Kind::kConstant:
      return deliver_constant(node->datum, target);
    case Kind::kLocal: {
      const std::size_t slot = locate(node->variable, result);
      if (!node->variable->is_assigned) return deliver(slot, target);
      out_.emit(Op::kUnbox, result, slot);
      return deliver(result, target);
    }
    case Kind::kGlobal:
      out_.emit(Op::kGlobal, result, 0, 0, node->global->actual());
      return deliver(result, target);
    case Kind::kSetLocal: {
      const std::size_t value = operand(node->last());
      out_.emit(Op::kSetBox, locate(node->variable, out_.top), value);
      return deliver_unspecified(target);
    }
    case Kind::kSetGlobal:
    case Kind::kDefine:
      out_.emit(Op::kSetGlobal, 0, operand(node->last()), node->kind == Kind::kDefine ? 1 : 0, node->global);
      node->global->is_generated = true;
      return deliver_unspecified(target);
    case Kind::kIf:
      return compile_if(node, target);
    case Kind::kOr:
      return compile_or(node, target);
    case Kind::kCall:
      return compile_call(node, target);
    case Kind::kLoop:
      return compile_loop(node, target);
    case Kind::kLambda:
      make_closure(compile_lambda(node, nullptr), result, {});
      return deliver(result, target);
    case Kind::kBlock:
      for (const Node* statement : std::span(node->children).first(node->children.size() - 1)) {
        const bool binds = statement->kind == Kind::kBind || statement->kind == Kind::kFix;
        binds ? compile_in_place(statement, target) : compile(statement, {Target::kDiscard});
      }
      return compile(node->last(), target);
    case Kind::kBind:
      bind(node->variable, node->variable->is_assigned ? push(node->last()) : operand(node->last()));
      return box_if_assigned(node->variable);
    case Kind::kFix:
      return compile_fix(node);
  }
}

std::size_t Generator::push(const Node* node) {
  compile(node, into(out_.top));
  return out_.push();
}

std::optional<std::size_t> Generator::slot_of(const Node* node) const {
  if (node->kind != Kind::kLocal || node->variable->is_assigned) return {};
  if (node->variable == out_.own_name) return out_.lambda->variables.size();
  return node->variable->owner == &out_ ? std::optional(node->variable->slot) : std::nullopt;
}

std::size_t Generator::operand(const Node* node) {
  const std::optional<std::size_t> slot = slot_of(node);
  return slot ? *slot : push(node);
}

void Generator::deliver(std::size_t slot, const Target& target) {
  if (target.kind == Target::kSlot) out_.move(target.slot, slot);
  if (target.kind == Target::kReturn) out_.emit(Op::kReturn, 0, slot);
  if (target.kind == Target::kBranch) {
    out_.emit(Op::kIfTrue, target.jump_if ? 1 : 0, slot);
    out_.aim_last_at(*target.label);
  }
}

void Generator::deliver_constant(const Syntax* datum, const Target& target) {
  if (target.kind == Target::kBranch && is_true(datum) == target.jump_if) out_.jump(*target.label);
  if (target.kind == Target::kBranch || target.kind == Target::kDiscard) return;
  out_.emit(Op::kConstant, slot_for(target), 0, 0, datum);
  deliver(slot_for(target), target);
}

void Generator::deliver_unspecified(const Target& target) {
  static constexpr Syntax kDatum = {.immediate = kUnspecified};
  deliver_constant(&kDatum, target);
}

// The slot that holds a variable, or its box. A captured one is first loaded into `scratch`.
std::size_t Generator::locate(Variable* variable, std::size_t scratch) {
  if (variable == out_.own_name) return out_.lambda->variables.size();
  if (variable->owner == &out_) return variable->slot;
  out_.emit(Op::kCaptured, scratch, out_.capture(variable));
  return scratch;
}

void Generator::bind(Variable* variable, std::size_t slot) {
  variable->owner = &out_;
  variable->slot = slot;
}

void Generator::box_if_assigned(const Variable* variable) {
  if (variable->is_assigned) out_.emit(Op::kBox, variable->slot, 0, 0, variable->name);
}

void Generator::compile_if(const Node* node, const Target& target) {
  Label otherwise;
  Label end;
  for (const bool truth : {false, true}) {
    // An arm that is a constant needs no code if only its truth matters: the test goes straight to where it leads.
    const Node* arm = node->children[truth ? 1 : 2];
    if (arm->kind != Kind::kConstant || target.kind == Target::kSlot || target.kind == Target::kReturn) continue;
    const bool leads_away = target.kind == Target::kBranch && is_true(arm->datum) == target.jump_if;
    compile(node->children[0], branch(truth, leads_away ? *target.label : end));
    compile(node->children[truth ? 2 : 1], target);
    return out_.place(end);
  }
  compile(node->children[0], branch(false, otherwise));
  compile(node->children[1], target);
  out_.jump(end);
  out_.place(otherwise);
  compile(node->children[2], target);
  out_.place(end);
}

void Generator::compile_or(const Node* node, const Target& target) {
  Label end;
  const std::size_t top = out_.top;
  for (const Node* test : std::span(node->children).first(node->children.size() - 1)) {
    if (target.kind == Target::kBranch || target.kind == Target::kDiscard) {
      compile(test, branch(true, target.kind == Target::kBranch && target.jump_if ? *target.label : end));
      continue;
    }
    Label next;
    const std::size_t value = operand(test);
    deliver(value, branch(false, next));
    deliver(value, target);
    out_.jump(end);
    out_.place(next);
    out_.top = top;
  }
  compile(node->last(), target);
  out_.place(end);
}

const Function& Generator::compile_lambda(const Node* lambda, const Variable* own_name) {
  Function& inner = out_.inner.emplace_back(Function{lambda, own_name});
  generate(machine_, analysis_, inner);
  return inner;
}

// A closure holds copies of the variables that it uses. Those that are `unbound` as yet are filled in later.
void Generator::make_closure(const Function& inner, std::size_t slot, std::span<Variable* const> unbound) {
  const std::size_t first = out_.top;
  for (Variable* variable : inner.captured) {
    const bool is_unbound = std::ranges::contains(unbound, variable);
    is_unbound ? deliver_unspecified(into(out_.top)) : out_.move(out_.top, locate(variable, out_.top));
    out_.push();
  }
  out_.emit(inner.captured.empty() ? Op::kConstant : Op::kClosure, slot, first, inner.captured.size(), &inner);
  out_.top = first;
}

void Generator::compile_fix(const Node* node) {
  const std::span<Variable* const> names = node->variables;
  for (Variable* name : names) {
    if (!name->is_assigned) continue;
    deliver_unspecified(into(out_.top));
    bind(name, out_.push());
    box_if_assigned(name);
  }
  std::vector<Variable*> unbound;
  std::ranges::remove_copy_if(names, std::back_inserter(unbound), &Variable::is_assigned);

  struct Patch {
    std::size_t closure, index;
    const Variable* value;
  };
  std::vector<Patch> patches;
  for (std::size_t i = 0; i < names.size(); i++) {
    const Function& inner = compile_lambda(node->children[i], names[i]->is_assigned ? nullptr : names[i]);
    make_closure(inner, out_.top, unbound);
    const std::size_t closure = out_.push();
    for (std::size_t k = 0; k < inner.captured.size(); k++) {
      if (std::ranges::contains(unbound, inner.captured[k])) patches.push_back({closure, k + 1, inner.captured[k]});
    }
    if (names[i]->is_assigned) {
      out_.emit(Op::kSetBox, names[i]->slot, closure);
    } else {
      bind(names[i], closure);
      std::erase(unbound, names[i]);
    }
  }
  for (const Patch& patch : patches) out_.emit(Op::kSetCaptured, patch.closure, patch.index, patch.value->slot);
}

}  // namespace scheme
