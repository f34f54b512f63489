// Macro uses and the core expressions.
#include <algorithm>

#include "compiler/expander.h"
#include "compiler/syntax_rules.h"
#include "text/printer.h"

namespace scheme {
namespace {

using Kind = Node::Kind;

constexpr std::size_t kMaxNodesPerForm = 3'000'000;

// The (name value) pairs of a `let` or `let-syntax`.
void split_bindings(const Syntax* list, const Syntax* form, std::string_view usage, Forms& names, Forms& values) {
  for (const Syntax* binding : elements_of(list, form, usage)) {
    const Forms parts = elements_of(binding, form, usage);
    if (parts.size() != 2 || !parts[0]->is_symbol()) fail_usage(form, usage);
    names.push_back(parts[0]);
    values.push_back(parts[1]);
  }
}

}  // namespace

void fail_usage(const Syntax* form, std::string_view usage) {
  fail_at(form, "bad syntax: expected " + std::string(usage));
}

Forms elements_of(const Syntax* list, const Syntax* form, std::string_view usage) {
  Forms parts;
  if (!append_elements(list, parts)->is_nil()) fail_usage(form, usage);
  return parts;
}

Forms operands(const Syntax* form, std::size_t min, std::size_t max, std::string_view usage) {
  if (!form->is_pair()) fail_usage(form, usage);
  Forms parts = elements_of(form->cdr, form, usage);
  if (parts.size() < min || parts.size() > max) fail_usage(form, usage);
  return parts;
}

Node* Expander::node(Kind kind, Location where, const Nodes& children) {
  return arena_->make(Node{kind,
                           where,
                           {children.begin(), children.end(), arena_->memory()},
                           std::pmr::vector<Variable*>(arena_->memory())});
}

Node* Expander::constant(const Syntax* datum) {
  if (datum->car != nullptr) effort_.spend_on(datum);
  Node* made = node(Kind::kConstant, datum->where);
  made->datum = datum;
  return made;
}

Node* Expander::constant(Value immediate) { return constant(arena_->make(Syntax{.immediate = immediate})); }

Node* Expander::local_node(Kind kind, Variable* variable, Location where, const Nodes& children) {
  Node* made = node(kind, where, children);
  made->variable = variable;
  if (kind != Kind::kBind && variable->references++ == 0) variable->first_mention = arena_->made();
  if (kind == Kind::kSetLocal) variable->is_assigned = true;
  return made;
}

Node* Expander::global_node(Kind kind, Global* global, Location where, const Nodes& children) {
  Node* made = node(kind, where, children);
  made->global = global;
  return made;
}

// Expands `form` until it is no macro use, and gives the keyword that it then starts with, if any.
std::optional<Keyword> Expander::expand_head(const Syntax*& form, Scope* scope) {
  while (form->is_pair() && form->car->is_symbol()) {
    if (arena_ != permanent_ && arena_->made() - made_before_form_ > kMaxNodesPerForm) Effort::give_up(form);
    effort_.spend(1, form);
    const Binding head = resolve(form->car, scope);
    if (const auto* keyword = std::get_if<Keyword>(&head)) return *keyword;
    if (!std::holds_alternative<const Macro*>(head)) break;
    const Macro& macro = *std::get<const Macro*>(head);
    form = transcribe(macro, form, *arena_, effort_, [&](const Syntax* identifier, const Syntax* literal) {
      const Binding used = resolve(identifier, scope);
      const Binding meant = resolve(literal, macro.scope);
      const bool are_global = std::holds_alternative<Global*>(used) && std::holds_alternative<Global*>(meant);
      return used == meant || (are_global && identifier->text == literal->text);
    });
  }
  return {};
}

Node* Expander::expand(const Syntax* form, Scope* scope) {
  const Nesting nesting(depth_, form);
  if (const std::optional<Keyword> keyword = expand_head(form, scope)) return expand_keyword(*keyword, form, scope);
  if (form->is_symbol()) return expand_reference(form, scope);
  if (form->is_nil()) fail_at(form, "bad syntax: () is no expression; the empty list is '()");
  if (form->kind == Syntax::Kind::kLabel || form->kind == Syntax::Kind::kLabelUse) {
    fail_at(form, "bad syntax: datum labels belong in quoted data");
  }
  if (!form->is_pair()) return constant(form);
  return node(Kind::kCall, form->where, expand_each(elements_of(form, form, "(procedure argument ...)"), scope));
}

Nodes Expander::expand_each(const Forms& forms, Scope* scope) {
  Nodes nodes;
  for (const Syntax* form : forms) nodes.push_back(expand(form, scope));
  return nodes;
}

Node* Expander::expand_keyword(Keyword keyword, const Syntax* form, Scope* scope) {
  switch (keyword) {
    case Keyword::kQuote:
      return constant(operands(form, 1, 1, "(quote datum)")[0]);
    case Keyword::kIf: {
      Nodes parts = expand_each(operands(form, 2, 3, "(if test consequent [alternative])"), scope);
      if (parts.size() == 2) parts.push_back(constant(kUnspecified));
      return node(Kind::kIf, form->where, parts);
    }
    case Keyword::kOr: {
      const Nodes parts = expand_each(operands(form, 0, SIZE_MAX, "(or test ...)"), scope);
      return parts.empty() ? constant(kFalse) : node(Kind::kOr, form->where, parts);
    }
    case Keyword::kLambda: {
      const Syntax* formals = operands(form, 2, SIZE_MAX, "(lambda parameters body ...)")[0];
      return expand_lambda(form, formals, form->cdr->cdr, scope);
    }
    case Keyword::kLet:
      return expand_let(form, scope);
    case Keyword::kSet:
      return expand_set(form, scope);
    case Keyword::kLetSyntax:
    case Keyword::kLetrecSyntax:
      return expand_let_syntax(form, scope, keyword == Keyword::kLetrecSyntax);
    case Keyword::kBegin:
    case Keyword::kCondExpand:
    case Keyword::kInclude:
    case Keyword::kIncludeCi:
      return make_block(form->where, expand_each(spliced_forms(keyword, form), scope));
    case Keyword::kSyntaxError: {
      std::string message(operands(form, 1, SIZE_MAX, "(syntax-error message irritant ...)")[0]->text);
      for (const Syntax* irritant : operands(form->cdr, 0, SIZE_MAX, "")) {
        effort_.spend_on(irritant);
        message.append(" ").append(print_briefly(to_value(machine_.heap, irritant)));
      }
      fail_at(form, message);
    }
    case Keyword::kPosition:
    case Keyword::kIfListed: {
      const Syntax* name = form->cdr->car;
      const Forms others = elements_of(form->cdr->cdr->car, form, "a list of names");
      const auto found = std::ranges::find(others, Name(name), [](const Syntax* other) { return Name(other); });
      if (found == others.end()) return constant(kFalse);
      return keyword == Keyword::kIfListed ? expand(name, scope) : constant(fixnum(found - others.begin() + 1));
    }
    default:
      fail_at(form, "bad syntax: " + std::string(form->car->text) + " is not allowed in an expression");
  }
}

Node* Expander::expand_reference(const Syntax* identifier, Scope* scope) {
  const Binding binding = resolve(identifier, scope);
  if (Variable* const* variable = std::get_if<Variable*>(&binding))
    return local_node(Kind::kLocal, *variable, identifier->where);
  if (!std::holds_alternative<Global*>(binding))
    fail_at(identifier, std::string(identifier->text) + " is syntax, not a variable");
  Global* global = std::get<Global*>(binding);
  const bool compiles_more = global->name == "eval" || global->name == "load" || global->name == "environment";
  if (compiles_more && global->actual() != global) sees_whole_program_ = false;
  return global_node(Kind::kGlobal, global, identifier->where);
}

Node* Expander::expand_set(const Syntax* form, Scope* scope) {
  constexpr std::string_view kUsage = "(set! variable expression)";
  const Forms parts = operands(form, 2, 2, kUsage);
  if (!parts[0]->is_symbol()) fail_usage(form, kUsage);
  const Node* target = expand_reference(parts[0], scope);
  Node* value = expand(parts[1], scope);
  if (target->kind == Kind::kLocal) return local_node(Kind::kSetLocal, target->variable, form->where, {value});
  shadow(target->global);
  target->global->writes++;
  return global_node(Kind::kSetGlobal, target->global, form->where, {value});
}

Node* Expander::expand_lambda(const Syntax* form, const Syntax* formals, const Syntax* body, Scope* scope) {
  Node* lambda = node(Kind::kLambda, form->where);
  Scope* inner = new_scope(scope);
  for (; formals->is_pair(); formals = formals->cdr) lambda->variables.push_back(bind_variable(formals->car, inner));
  lambda->has_rest = !formals->is_nil();
  if (lambda->has_rest) lambda->variables.push_back(bind_variable(formals, inner));
  lambda->children.push_back(expand_body(form, body, inner));
  return lambda;
}

Node* Expander::expand_let(const Syntax* form, Scope* scope) {
  constexpr std::string_view kUsage = "(let [name] ((variable value) ...) body ...)";
  const Syntax* name = operands(form, 2, SIZE_MAX, kUsage)[0];
  const Syntax* rest = name->is_symbol() ? form->cdr->cdr : form->cdr;
  Forms names;
  Forms values;
  split_bindings(rest->car, form, kUsage, names, values);
  Nodes parts = expand_each(values, scope);
  Scope* inner = new_scope(scope);
  if (!name->is_symbol()) {
    for (std::size_t i = 0; i < names.size(); i++) {
      parts[i] = local_node(Kind::kBind, bind_variable(names[i], inner), form->where, {parts[i]});
    }
    parts.push_back(expand_body(form, rest->cdr, inner));
    return make_block(form->where, parts);
  }
  Variable* self = bind_variable(name, inner);
  Node* fix = node(Kind::kFix, form->where,
                   {expand_lambda(form, arena_->list(names, &kNilSyntax, form->where), rest->cdr, inner)});
  fix->variables.push_back(self);
  fix->children[0]->datum = name;
  parts.insert(parts.begin(), local_node(Kind::kLocal, self, form->where));
  return make_block(form->where, {fix, node(Kind::kCall, form->where, parts)});
}

Node* Expander::expand_let_syntax(const Syntax* form, Scope* scope, bool is_recursive) {
  constexpr std::string_view kUsage = "(let-syntax ((keyword transformer) ...) body ...)";
  Forms names;
  Forms transformers;
  split_bindings(operands(form, 2, SIZE_MAX, kUsage)[0], form, kUsage, names, transformers);
  Scope* inner = new_scope(scope);
  for (std::size_t i = 0; i < names.size(); i++) {
    bind(Name(names[i]), make_macro(transformers[i], is_recursive ? inner : scope), inner);
  }
  return expand_body(form, form->cdr->cdr, inner);
}

}  // namespace scheme
