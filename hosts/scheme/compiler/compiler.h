// Source files and `eval` expressions to procedures.
#pragma once

#include "compiler/expander.h"

namespace scheme {

class Compiler {
 public:
  Compiler(Machine& machine, std::string_view prelude)
      : machine_(machine), expander_(machine, prelude), program_(expander_.new_top_level()) {}

  // A procedure that gives `path` to the prelude's `load`.
  Value compile_main(const std::string& path);

  // `imports` is a list of import sets, or #f for the program's own top level.
  std::size_t open(const std::string& path, Value imports);
  Value compile_expression(Value expression, Value imports);

  // The next unit of an open file, or #f at its end. A unit is as much as can be compiled before any of it has to
  // run, and for most programs the whole file: that shows which definitions never change, and so can be inlined.
  Value compile_next(std::size_t number);

 private:
  struct OpenFile {
    std::shared_ptr<Arena> arena;
    Scope* top_level;
    Forms forms;
    std::size_t next = 0;
    std::optional<Failure> failure = {};  // Held back until the forms above it have run.
  };

  std::shared_ptr<Arena> start_unit();
  Scope* top_level_for(const Root& imports, Arena& arena);
  Value finish_unit(bool gives_last_value);

  Machine& machine_;
  Expander expander_;
  Scope* program_;
  std::map<std::string, Scope*> environments_;
  std::map<std::size_t, OpenFile> open_files_;
  std::size_t files_opened_ = 0;
};

}  // namespace scheme
