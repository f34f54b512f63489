// Syntax to trees. The class spans four files: names.cpp, expressions.cpp, definitions.cpp and libraries.cpp.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>

#include "compiler/scope.h"
#include "vm/machine.h"

namespace scheme {

using Nodes = std::vector<Node*>;

inline constexpr std::array<std::string_view, 9> kFeatures = {
    "r7rs", "tally", "full-unicode", "ieee-float", "posix", "unix", "gnu-linux", "srfi-69", "srfi-124"};

class Expander {
 public:
  Expander(Machine& machine, std::string_view prelude);

  Scope* builtins() { return builtins_; }
  Scope* new_top_level();

  // Trees go in `arena` from now on. It is kept for good if a top-level macro or name comes to depend on it.
  void start_unit(std::shared_ptr<Arena> arena) {
    arena_ = std::move(arena);
    statements_.clear();
    loading_.clear();
  }
  Forms read_file(const std::string& path, bool fold_case = false);

  // Notes which builtin names a file defines, so that uses above the definitions mean the file's own.
  void predeclare(const Forms& forms, Scope* top_level);
  void expand_top_level(const Syntax* form, Scope* top_level);
  void import(const Syntax* import_set, Scope* top_level);

  // What those two have produced since the last unit.
  [[nodiscard]] const Nodes& statements() const { return statements_; }
  // A procedure that ignores its arguments, defines the builtins that are newly needed, and runs the statements.
  Node* take_unit(bool gives_last_value);
  void unit_was_linked() { pending_.clear(); }

  // False once the program mentions `eval` or `load`, which may redefine anything.
  [[nodiscard]] bool sees_whole_program() const { return sees_whole_program_; }

 private:
  struct Item {  // One definition or expression of a body.
    const Syntax* form;
    std::optional<Binding> defines = {};
  };
  struct Export {
    Scope* scope;
    std::string name;
  };
  using Exports = std::map<std::string, Export>;

  // names.cpp
  Scope* new_scope(Scope* parent);
  Binding resolve(const Syntax* identifier, Scope* scope);
  Binding resolve_top_level(std::string_view name, Scope* top_level);
  Binding link_builtin(std::string_view name);
  Binding view_of_builtin(std::string_view name, Scope* top_level);
  void bind(Name name, Binding binding, Scope* scope);
  Variable* bind_variable(const Syntax* identifier, Scope* scope);
  Global* declare_global(const Syntax* identifier, Scope* top_level);
  void shadow(Global* global);

  // expressions.cpp
  Node* node(Node::Kind kind, Location where, const Nodes& children = {});
  Node* constant(const Syntax* datum);
  Node* constant(Value immediate);
  Node* local_node(Node::Kind kind, Variable* variable, Location where, const Nodes& children = {});
  Node* global_node(Node::Kind kind, Global* global, Location where, const Nodes& children = {});
  std::optional<Keyword> expand_head(const Syntax*& form, Scope* scope);
  Node* expand(const Syntax* form, Scope* scope);
  Nodes expand_each(const Forms& forms, Scope* scope);
  Node* expand_keyword(Keyword keyword, const Syntax* form, Scope* scope);
  Node* expand_reference(const Syntax* identifier, Scope* scope);
  Node* expand_set(const Syntax* form, Scope* scope);
  Node* expand_lambda(const Syntax* form, const Syntax* formals, const Syntax* body, Scope* scope);
  Node* expand_let(const Syntax* form, Scope* scope);
  Node* expand_let_syntax(const Syntax* form, Scope* scope, bool is_recursive);

  // definitions.cpp
  void start_form();
  const Macro* make_macro(const Syntax* transformer, Scope* scope);
  void scan(const Syntax* form, Scope* scope, std::vector<Item>& out);
  Node* expand_definition(const Syntax* form, Scope* scope);
  Node* define_global(Global* global, const Syntax* form, Scope* scope);
  Node* expand_body(const Syntax* form, const Syntax* body, Scope* outer);
  Node* make_block(Location where, Nodes statements);

  // libraries.cpp
  Forms spliced_forms(Keyword keyword, const Syntax* form);
  bool has_feature(const Syntax* requirement);
  void define_library(const Syntax* form);
  void expand_declaration(const Syntax* form, Scope* library, Exports& exports);
  Exports exports_of(const Syntax* import_set);
  Exports library_exports(const Syntax* name);
  [[nodiscard]] bool is_built_in(const Syntax* library) const;
  [[nodiscard]] std::string find_library(const Syntax* name) const;  // Empty if it has no file.
  [[nodiscard]] std::string path_beside(std::uint16_t file, std::string_view path) const;

  Machine& machine_;
  std::shared_ptr<Arena> permanent_, arena_;
  std::vector<std::shared_ptr<Arena>> kept_arenas_;
  Scope* builtins_;
  std::pmr::unordered_map<std::string_view, std::variant<Keyword, std::uint16_t, std::string_view>> builtin_sources_{
      machine_.heap.tables(Table::kBuiltinNames)};
  std::map<std::string, Exports> libraries_;
  std::set<std::string> loading_;  // Libraries whose files this unit has opened.
  Nodes statements_;
  Nodes pending_;  // Definitions for the start of the next unit. They outlast a unit that fails to compile.
  bool sees_whole_program_ = true;
  int depth_ = 0;
  std::size_t made_before_form_ = 0;
  Effort effort_;
};

// The elements of `form` after the first. Fails, showing `usage`, unless there are from `min` to `max`.
Forms operands(const Syntax* form, std::size_t min, std::size_t max, std::string_view usage);
Forms elements_of(const Syntax* list, const Syntax* form, std::string_view usage);
[[noreturn]] void fail_usage(const Syntax* form, std::string_view usage);

// The name that `(define name ...)` or `(define (name ...) ...)` defines.
const Syntax* defined_name(const Syntax* form);

}  // namespace scheme
