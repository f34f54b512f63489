// Bodies and top-level forms: the places where definitions may appear.
#include <algorithm>
#include <utility>

#include "compiler/expander.h"

namespace scheme {
namespace {

using Kind = Node::Kind;

constexpr std::string_view kDefineUsage = "(define name value) or (define (name parameter ...) body ...)";

// How many times `node` tail calls `variable` with the arguments that `lambda` takes.
int count_tail_calls(const Node* node, const Variable* variable, const Node* lambda) {
  switch (node->kind) {
    case Kind::kCall:
      return node->children[0]->kind == Kind::kLocal && node->children[0]->variable == variable &&
                     lambda->takes(node->arguments().size())
                 ? 1
                 : 0;
    case Kind::kIf:
      return count_tail_calls(node->children[1], variable, lambda) + count_tail_calls(node->last(), variable, lambda);
    case Kind::kOr:
    case Kind::kBlock:
      return count_tail_calls(node->last(), variable, lambda);
    case Kind::kLoop:
      return count_tail_calls(node->children[0]->last(), variable, lambda);
    default:
      return 0;
  }
}

// Whether `fix` binds one procedure that `call` starts and that is otherwise only tail called by itself.
bool is_loop(const Node* fix, const Node* call) {
  if (fix->kind != Kind::kFix || fix->variables.size() != 1 || call->kind != Kind::kCall) return false;
  const Variable* name = fix->variables[0];
  const Node* lambda = fix->children[0];
  return count_tail_calls(call, name, lambda) == 1 &&
         count_tail_calls(lambda->last(), name, lambda) + 1 == name->references;
}

}  // namespace

const Syntax* defined_name(const Syntax* form) {
  const Syntax* name = form->cdr->is_pair() ? form->cdr->car : form->cdr;
  if (name->is_pair()) name = name->car;
  return form->cdr->is_pair() && name->is_symbol() ? name : nullptr;
}

const Macro* Expander::make_macro(const Syntax* transformer, Scope* scope) {
  constexpr std::string_view kUsage = "(syntax-rules [ellipsis] (literal ...) ((keyword pattern ...) template) ...)";
  if (expand_head(transformer, scope) != Keyword::kSyntaxRules) fail_usage(transformer, kUsage);
  const Syntax* first = operands(transformer, 1, SIZE_MAX, kUsage)[0];
  const Syntax* rest = first->is_symbol() ? transformer->cdr->cdr : transformer->cdr;
  if (!rest->is_pair() || !std::ranges::all_of(elements_of(rest->car, transformer, kUsage), &Syntax::is_symbol)) {
    fail_usage(transformer, kUsage);
  }
  for (const Syntax* rule : operands(rest, 0, SIZE_MAX, kUsage)) {
    if (operands(rule, 1, 1, kUsage); !rule->car->is_pair()) fail_usage(rule, kUsage);
  }
  return arena_->make(Macro{first->is_symbol() ? first : nullptr, rest->car, rest->cdr, scope});
}

// The first pass over a body. It expands just enough to bind all the names that the body defines.
void Expander::scan(const Syntax* form, Scope* scope, std::vector<Item>& out) {
  const Nesting nesting(depth_, form);
  switch (const Keyword keyword = expand_head(form, scope).value_or(Keyword::kQuote)) {
    case Keyword::kBegin:
    case Keyword::kCondExpand:
    case Keyword::kInclude:
    case Keyword::kIncludeCi:
      for (const Syntax* inner : spliced_forms(keyword, form)) scan(inner, scope, out);
      return;
    case Keyword::kDefine: {
      const Syntax* name = defined_name(form);
      if (name == nullptr) fail_usage(form, kDefineUsage);
      return out.push_back({form, scope->parent ? Binding(bind_variable(name, scope)) : declare_global(name, scope)});
    }
    case Keyword::kDefineSyntax: {
      constexpr std::string_view kUsage = "(define-syntax keyword transformer)";
      const Forms parts = operands(form, 2, 2, kUsage);
      if (!parts[0]->is_symbol()) fail_usage(form, kUsage);
      return bind(Name(parts[0]), make_macro(parts[1], scope), scope);
    }
    case Keyword::kImport:
    case Keyword::kDefineLibrary:
      if (scope->parent != nullptr) break;
      // These bind names at once. The code of the libraries runs before the rest of this top-level form.
      if (keyword == Keyword::kDefineLibrary) return define_library(form);
      for (const Syntax* set : operands(form, 1, SIZE_MAX, "(import library ...)")) import(set, scope);
      return;
    default:
      break;
  }
  out.push_back({form});
}

Node* Expander::expand_definition(const Syntax* form, Scope* scope) {
  const Nesting nesting(depth_, form);
  const bool is_procedure = form->cdr->car->is_pair();
  const Forms parts = operands(form, 2, is_procedure ? SIZE_MAX : 2, kDefineUsage);
  Node* value = is_procedure ? expand_lambda(form, parts[0]->cdr, form->cdr->cdr, scope) : expand(parts[1], scope);
  const Global* callee = value->kind == Kind::kCall ? value->children[0]->global : nullptr;
  if (value->kind == Kind::kLambda) value->datum = defined_name(form);
  if (callee != nullptr && callee->is_builtin && callee->name == "%case-lambda") {
    for (Node* clause : value->arguments()) clause->datum = defined_name(form);
  }
  return value;
}

Node* Expander::define_global(Global* global, const Syntax* form, Scope* scope) {
  Node* value = expand_definition(form, scope);
  global->writes++;
  global->lambda = value->kind == Kind::kLambda ? value : nullptr;
  return global_node(Kind::kDefine, global, form->where, {value});
}

void Expander::start_form() {
  made_before_form_ = arena_->made();
  effort_ = {};
}

void Expander::expand_top_level(const Syntax* form, Scope* top_level) {
  start_form();
  std::vector<Item> items;
  scan(form, top_level, items);
  for (const auto& [inner, defines] : items) {
    start_form();
    Node* statement = defines ? define_global(std::get<Global*>(*defines), inner, top_level) : expand(inner, top_level);
    statements_.push_back(statement);
  }
}

// A body is a `letrec*`. Neighbouring lambdas are bound together, and other values one by one. Only a variable that
// is mentioned before that point needs a box to wait in.
Node* Expander::expand_body(const Syntax* form, const Syntax* body, Scope* outer) {
  Scope* scope = new_scope(outer);
  std::vector<Item> items;
  for (const Syntax* inner : elements_of(body, form, "a body that is a proper list")) scan(inner, scope, items);
  if (items.empty()) fail_at(form, "bad syntax: the body has no expression");

  Nodes statements;
  Nodes boxes;
  std::size_t group_start = 0;  // Of the run of lambdas that is being bound.
  for (const auto& [inner, defines] : items) {
    if (statements.empty() || statements.back()->kind != Kind::kFix) group_start = arena_->made();
    if (!defines) {
      statements.push_back(expand(inner, scope));
      continue;
    }
    Variable* variable = std::get<Variable*>(*defines);
    Node* value = expand_definition(inner, scope);
    const bool is_lambda = value->kind == Kind::kLambda;
    if (variable->references > 0 && (!is_lambda || variable->first_mention <= group_start)) {
      boxes.push_back(local_node(Kind::kBind, variable, inner->where, {constant(kUndefined)}));
      statements.push_back(local_node(Kind::kSetLocal, variable, inner->where, {value}));
    } else if (is_lambda) {
      if (statements.empty() || statements.back()->kind != Kind::kFix)
        statements.push_back(node(Kind::kFix, inner->where));
      statements.back()->variables.push_back(variable);
      statements.back()->children.push_back(value);
    } else {
      statements.push_back(local_node(Kind::kBind, variable, inner->where, {value}));
    }
  }
  if (items.back().defines) statements.push_back(constant(kUnspecified));
  statements.insert(statements.begin(), boxes.begin(), boxes.end());
  return make_block(form->where, statements);
}

Node* Expander::make_block(Location where, Nodes statements) {
  if (const std::size_t count = statements.size(); count >= 2 && is_loop(statements[count - 2], statements.back())) {
    Node* loop = statements.back();
    statements.pop_back();
    loop->kind = Kind::kLoop;
    loop->variable = statements.back()->variables[0];
    loop->children[0] = statements.back()->children[0];
    statements.back() = loop;
  }
  if (statements.empty()) return constant(kUnspecified);
  return statements.size() == 1 ? statements[0] : node(Kind::kBlock, where, statements);
}

Node* Expander::take_unit(bool gives_last_value) {
  Nodes body = std::exchange(statements_, {});
  if (!gives_last_value || body.empty()) body.push_back(constant(kUnspecified));
  body.insert(body.begin(), pending_.begin(), pending_.end());
  Node* unit = node(Kind::kLambda, {}, {node(Kind::kBlock, {}, body)});
  unit->variables.push_back(arena_->make(Variable{nullptr}));
  unit->has_rest = true;
  return unit;
}

}  // namespace scheme
