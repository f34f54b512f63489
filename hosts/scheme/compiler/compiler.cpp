#include "compiler/compiler.h"

#include "compiler/generator.h"
#include "text/printer.h"

namespace scheme {

std::shared_ptr<Arena> Compiler::start_unit() {
  auto arena = std::make_shared<Arena>(machine_.heap);
  expander_.start_unit(arena);
  return arena;
}

Value Compiler::finish_unit(bool gives_last_value) {
  Function unit{expander_.take_unit(gives_last_value)};
  Generator::generate(machine_, Analysis(machine_, expander_.sees_whole_program()), unit);
  const Value procedure = link(machine_, unit);
  expander_.unit_was_linked();
  return procedure;
}

Scope* Compiler::top_level_for(const Root& imports, Arena& arena) {
  if (imports == kFalse) return program_;
  Scope*& known = environments_[print(imports, Style::kWrite)];
  if (known == nullptr) {
    Scope* top_level = expander_.new_top_level();
    Forms sets;
    append_elements(arena.from_value(imports, machine_.stack.program_location()), sets);
    for (const Syntax* set : sets) expander_.import(set, top_level);
    known = top_level;
  }
  return known;
}

Value Compiler::compile_main(const std::string& path) {
  const std::shared_ptr<Arena> arena = start_unit();
  const std::array call = {arena->text(Syntax::Kind::kSymbol, "%load", {}),
                           arena->text(Syntax::Kind::kString, path, {}), arena->from_value(kFalse, {})};
  expander_.expand_top_level(arena->list(call, &kNilSyntax, {}), expander_.builtins());
  return finish_unit(true);
}

Value Compiler::compile_expression(Value expression, Value imports) {
  const Root kept_expression(machine_.heap, expression);
  const Root kept_imports(machine_.heap, imports);
  const std::shared_ptr<Arena> arena = start_unit();
  const Syntax* form = arena->from_value(kept_expression, machine_.stack.program_location());
  expander_.expand_top_level(form, top_level_for(kept_imports, *arena));
  return finish_unit(true);
}

std::size_t Compiler::open(const std::string& path, Value imports) {
  const Root kept_imports(machine_.heap, imports);
  const std::shared_ptr<Arena> arena = start_unit();
  OpenFile file = {arena, top_level_for(kept_imports, *arena), expander_.read_file(path)};
  expander_.predeclare(file.forms, file.top_level);
  open_files_.emplace(files_opened_, std::move(file));
  return files_opened_++;
}

Value Compiler::compile_next(std::size_t number) {
  const auto found = open_files_.find(number);
  if (found == open_files_.end()) return kFalse;
  OpenFile& file = found->second;
  if (file.failure || file.next == file.forms.size()) {
    std::optional<Failure> failure = std::move(file.failure);
    open_files_.erase(found);
    if (failure) throw std::move(*failure);
    return kFalse;
  }
  expander_.start_unit(file.arena);
  try {
    // A statement that may call `load` or `eval` must run before the next form, which may use its macros.
    const Nodes& done = expander_.statements();
    const auto must_run = [](const Node* last) {
      return last->kind != Node::Kind::kDefine || last->global->lambda == nullptr;
    };
    do {
      expander_.expand_top_level(file.forms[file.next++], file.top_level);
    } while (file.next < file.forms.size() &&
             (expander_.sees_whole_program() || done.empty() || !must_run(done.back())));
  } catch (const Failure& failure) {
    file.failure = failure;
  }
  return finish_unit(false);
}

}  // namespace scheme
