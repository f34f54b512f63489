// A program after macro expansion: a few kinds of node, with every name resolved.
#pragma once

#include <optional>

#include "text/syntax.h"

namespace scheme {

struct Node;
struct Label;
struct Function;

struct Variable {
  const Syntax* name;
  int references = 0;
  std::size_t first_mention = 0;  // When, by the count of nodes made.
  bool is_assigned = false;       // Then it lives in a box, which closures and continuations share.

  // Set by the code generator.
  const Function* owner = nullptr;
  std::size_t slot = 0;
  const Node* loop = nullptr;  // If it names a kLoop. Calls of it are then jumps to `loop_head`.
  Label* loop_head = nullptr;
};

struct Global {
  std::string_view name;
  Scope* home = nullptr;
  bool is_builtin = false;
  std::optional<std::uint16_t> primitive = {};

  // A program's view of a builtin name. It stands for `builtin` until the program defines or assigns the name.
  Global* builtin = nullptr;
  bool is_shadowing = false;

  int writes = 0;                // Definitions and assignments.
  const Node* lambda = nullptr;  // What it was defined as, if that is a lambda.
  bool is_generated = false;     // The code generator has passed its definition.
  std::optional<std::size_t> retained_box = {};

  Global* actual() { return builtin != nullptr && !is_shadowing ? builtin : this; }
};

struct Node {
  enum class Kind : std::uint8_t {
    kConstant,   // `datum`
    kLocal,      // `variable`
    kGlobal,     // `global`
    kSetLocal,   // `variable` = the child
    kSetGlobal,  // `global` = the child
    kDefine,     // `global` = the child
    kIf,         // Children: test, consequent, alternative.
    kOr,         // Children: the operands.
    kCall,       // Children: the operator, then the arguments.
    kLambda,     // `variables` are the parameters, the child is the body, and `datum` is the name or null.
    kBlock,      // The children, in order. What they bind lasts to the end of the block.
    kBind,       // Binds `variable` to the child.
    kFix,        // Binds `variables` to the children, which are lambdas that may refer to each other.
    kLoop,       // `variable` names a lambda that is only ever tail called. Children: that, then the first arguments.
  };

  Kind kind;
  Location where;
  std::pmr::vector<Node*> children;
  std::pmr::vector<Variable*> variables;
  const Syntax* datum = nullptr;
  Variable* variable = nullptr;
  Global* global = nullptr;
  bool has_rest = false;

  [[nodiscard]] std::span<Node* const> arguments() const { return std::span(children).subspan(1); }
  [[nodiscard]] const Node* last() const { return children.back(); }
  [[nodiscard]] bool takes(std::size_t count) const { return !has_rest && variables.size() == count; }
};

}  // namespace scheme
