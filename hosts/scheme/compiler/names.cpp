// Binding and finding names. A builtin is read, expanded and compiled only when it is first mentioned, so a small
// program starts quickly and with a nearly empty heap.
#include <algorithm>
#include <utility>

#include "compiler/expander.h"
#include "text/reader.h"

namespace scheme {
namespace {

// In the order of `Keyword`.
constexpr std::array kKeywordNames = {"quote",
                                      "if",
                                      "or",
                                      "lambda",
                                      "let",
                                      "set!",
                                      "begin",
                                      "define",
                                      "define-syntax",
                                      "let-syntax",
                                      "letrec-syntax",
                                      "syntax-rules",
                                      "syntax-error",
                                      "cond-expand",
                                      "include",
                                      "include-ci",
                                      "import",
                                      "define-library",
                                      "%position",
                                      "%if-listed",
                                      "else",
                                      "=>",
                                      "...",
                                      "_",
                                      "unquote",
                                      "unquote-splicing"};
static_assert(kKeywordNames.size() == std::to_underlying(Keyword::kUnquoteSplicing) + 1);

// In the prelude, the lines that start so are those that start a definition.
constexpr std::string_view kDefinitionStart = "\n(define";

std::string_view name_in(std::string_view definition) {
  definition.remove_prefix(definition.find_first_not_of(" (", definition.find(' ')));
  return definition.substr(0, definition.find_first_of(" )\n"));
}

}  // namespace

Expander::Expander(Machine& machine, std::string_view prelude)
    : machine_(machine),
      permanent_(std::make_shared<Arena>(machine.heap)),
      arena_(permanent_),
      builtins_(new_top_level()) {
  for (std::size_t i = 0; i < kKeywordNames.size(); i++) builtin_sources_[kKeywordNames[i]] = static_cast<Keyword>(i);
  for (std::uint16_t i = 0; const Primitive& primitive : machine.primitives) builtin_sources_[primitive.name] = i++;
  for (std::size_t start = prelude.find(kDefinitionStart); start != std::string_view::npos;) {
    const std::size_t end = prelude.find(kDefinitionStart, start + 1);
    const std::string_view definition = prelude.substr(start, end - start);
    builtin_sources_[name_in(definition)] = definition;
    start = end;
  }
}

Scope* Expander::new_top_level() {
  return permanent_->make(Scope{nullptr, decltype(Scope::bindings)(permanent_->memory())});
}

Scope* Expander::new_scope(Scope* parent) {
  return arena_->make(Scope{parent, decltype(Scope::bindings)(arena_->memory())});
}

Binding Expander::resolve(const Syntax* identifier, Scope* scope) {
  for (;;) {
    if (const auto found = scope->bindings.find(Name(identifier)); found != scope->bindings.end()) return found->second;
    if (scope->parent != nullptr) {
      scope = scope->parent;
    } else if (identifier->scope != nullptr) {
      scope = identifier->scope;
      identifier = identifier->car;
    } else {
      return resolve_top_level(identifier->text, scope);
    }
  }
}

Binding Expander::resolve_top_level(std::string_view name, Scope* top_level) {
  if (const auto found = top_level->bindings.find(Name(name)); found != top_level->bindings.end()) return found->second;
  const bool is_builtin = builtin_sources_.contains(name);
  if (is_builtin && top_level == builtins_) return link_builtin(name);
  const Binding binding = is_builtin && !name.starts_with('%')
                              ? view_of_builtin(name, top_level)
                              : permanent_->make(Global{.name = permanent_->copy(name), .home = top_level});
  bind(Name(name), binding, top_level);
  return binding;
}

Binding Expander::view_of_builtin(std::string_view name, Scope* top_level) {
  const Binding binding = resolve_top_level(name, builtins_);
  Global* const* builtin = std::get_if<Global*>(&binding);
  if (builtin == nullptr) return binding;
  return permanent_->make(Global{.name = (*builtin)->name, .home = top_level, .builtin = *builtin});
}

Binding Expander::link_builtin(std::string_view name) {
  const auto& [text, source] = *builtin_sources_.find(name);
  const auto* definition_text = std::get_if<std::string_view>(&source);
  const Syntax* form =
      definition_text != nullptr ? read_all(std::string(*definition_text), *permanent_, 0)[0] : nullptr;
  Binding& binding = builtins_->bindings[Name(text)];
  if (const auto* keyword = std::get_if<Keyword>(&source)) return binding = *keyword;
  auto* global = permanent_->make(Global{.name = text, .home = builtins_, .is_builtin = true});
  binding = global;
  if (form == nullptr) {
    global->primitive = std::get<std::uint16_t>(source);
    return binding;
  }

  auto user_arena = std::exchange(arena_, permanent_);
  const int user_depth = std::exchange(depth_, 0);
  if (form->starts_with("define-syntax")) {
    binding = make_macro(form->cdr->cdr->car, builtins_);
  } else {
    // Procedures go first. Other definitions may call them, and follow whatever they mention.
    Node* definition = define_global(global, form, builtins_);
    pending_.insert(global->lambda != nullptr ? pending_.begin() : pending_.end(), definition);
  }
  arena_ = std::move(user_arena);
  depth_ = user_depth;
  return binding;
}

void Expander::bind(Name name, Binding binding, Scope* scope) {
  if (scope->parent == nullptr) {
    const bool needs_arena = name.alias != nullptr || std::holds_alternative<const Macro*>(binding);
    if (needs_arena && (kept_arenas_.empty() || kept_arenas_.back() != arena_)) kept_arenas_.push_back(arena_);
    if (!scope->bindings.contains(name)) name.text = permanent_->copy(name.text);
  }
  scope->bindings.insert_or_assign(name, binding);
}

Variable* Expander::bind_variable(const Syntax* identifier, Scope* scope) {
  if (!identifier->is_symbol()) fail_at(identifier, "bad syntax: a variable's name must be an identifier");
  if (scope->bindings.contains(Name(identifier)))
    fail_at(identifier, std::string(identifier->text) + " is bound twice");
  auto* variable = arena_->make(Variable{identifier});
  bind(Name(identifier), variable, scope);
  return variable;
}

Global* Expander::declare_global(const Syntax* identifier, Scope* top_level) {
  if (identifier->scope == nullptr || top_level->bindings.contains(Name(identifier))) {
    const Binding old = resolve(identifier, top_level);
    if (Global* const* global = std::get_if<Global*>(&old); global != nullptr && (*global)->home == top_level) {
      shadow(*global);
      return *global;
    }
  }
  auto* global = permanent_->make(Global{.name = permanent_->copy(identifier->text), .home = top_level});
  bind(Name(identifier), global, top_level);
  return global;
}

// Gives a program its own variable for a builtin name. It starts with the builtin's value; the prelude keeps its own.
void Expander::shadow(Global* global) {
  if (global->builtin == nullptr || std::exchange(global->is_shadowing, true)) return;
  auto user_arena = std::exchange(arena_, permanent_);
  Node* value = global_node(Node::Kind::kGlobal, global->builtin, {});
  pending_.push_back(global_node(Node::Kind::kDefine, global, {}, {value}));
  arena_ = std::move(user_arena);
}

void Expander::predeclare(const Forms& forms, Scope* top_level) {
  for (const Syntax* form : forms) {
    const Syntax* name = form->starts_with("define") ? defined_name(form) : nullptr;
    if (name != nullptr && builtin_sources_.contains(name->text)) declare_global(name, top_level);
  }
}

}  // namespace scheme
