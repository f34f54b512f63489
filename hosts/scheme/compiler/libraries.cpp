// Libraries, imports, included files and `cond-expand`.
#include <algorithm>
#include <filesystem>

#include "compiler/expander.h"
#include "text/reader.h"

namespace scheme {
namespace {

constexpr std::array<std::string_view, 16> kStandardLibraries = {
    "base", "case-lambda",     "char", "complex", "cxr",  "eval", "file", "inexact", "lazy",
    "load", "process-context", "r5rs", "read",    "repl", "time", "write"};

// A program may bring its own version of these.
constexpr std::array<std::string_view, 3> kExtraLibraries = {"srfi/69", "srfi/124", "scheme/ephemeron"};

// (a b 1) is "a/b/1".
std::string library_path(const Syntax* name) {
  constexpr std::string_view kUsage = "a library name such as (scheme base)";
  std::string path;
  for (const Syntax* part : elements_of(name, name, kUsage)) {
    if (!part->is_symbol() && !is_fixnum(part->immediate)) fail_usage(name, kUsage);
    if (!path.empty()) path += '/';
    path += part->is_symbol() ? std::string(part->text) : std::to_string(fixnum_of(part->immediate));
  }
  return path;
}

bool is_modified_set(const Syntax* set) {
  return set->is_pair() && set->cdr->is_pair() && set->cdr->car->is_pair() &&
         (set->starts_with("only") || set->starts_with("except") || set->starts_with("prefix") ||
          set->starts_with("rename"));
}

std::string name_of(const Syntax* identifier) {
  if (!identifier->is_symbol()) fail_usage(identifier, "an identifier");
  return std::string(identifier->text);
}

}  // namespace

Forms Expander::read_file(const std::string& path, bool fold_case) {
  std::string text = read_whole_file(machine_.heap, path);
  std::vector<std::string>& files = machine_.files;
  const auto index = std::find(files.begin() + 1, files.end(), path) - files.begin();
  if (index > UINT16_MAX) fail("too many source files");
  if (index == std::ssize(files)) files.push_back(path);
  return read_all(std::move(text), *arena_, static_cast<std::uint16_t>(index), fold_case);
}

std::string Expander::path_beside(std::uint16_t file, std::string_view path) const {
  return std::filesystem::path(machine_.files[file]).replace_filename(path);
}

std::string Expander::find_library(const Syntax* name) const {
  const std::string file = library_path(name) + ".sld";
  constexpr std::uint16_t kMainProgram = 1;
  for (const std::string& path : {path_beside(kMainProgram, file), path_beside(name->where.file, file), file}) {
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  return {};
}

// Every top level sees all the builtins, so each of these libraries stands for all of them.
bool Expander::is_built_in(const Syntax* library) const {
  const std::string path = library_path(library);
  if (std::ranges::contains(kExtraLibraries, path)) return !libraries_.contains(path) && find_library(library).empty();
  return path == "tally" || (path.starts_with("scheme/") && std::ranges::contains(kStandardLibraries, path.substr(7)));
}

// The forms that a `begin`, `cond-expand` or `include` stands for.
Forms Expander::spliced_forms(Keyword keyword, const Syntax* form) {
  Forms parts = operands(form, 0, SIZE_MAX, "a proper list");
  if (keyword == Keyword::kBegin) return parts;
  Forms forms;
  for (const Syntax* part : parts) {
    if (keyword == Keyword::kCondExpand) {
      Forms body = operands(part, 0, SIZE_MAX, "(cond-expand (requirement form ...) ...)");
      if (has_feature(part->car)) return body;
      continue;
    }
    if (part->kind != Syntax::Kind::kString) fail_usage(form, "(include \"file\" ...)");
    try {
      const Forms included = read_file(path_beside(form->where.file, part->text), keyword == Keyword::kIncludeCi);
      forms.append_range(included);
    } catch (Failure& failure) {
      if (!failure.where.in_program()) failure.where = form->where;
      throw;
    }
  }
  return forms;
}

bool Expander::has_feature(const Syntax* requirement) {
  effort_.spend(1, requirement);
  constexpr std::string_view kUsage = "a feature, or (and ...), (or ...), (not ...) or (library name)";
  const Nesting nesting(depth_, requirement);
  if (requirement->is_symbol())
    return requirement->text == "else" || std::ranges::contains(kFeatures, requirement->text);
  const auto holds = [&](const Syntax* part) { return has_feature(part); };
  if (requirement->starts_with("and")) return std::ranges::all_of(operands(requirement, 0, SIZE_MAX, kUsage), holds);
  if (requirement->starts_with("or")) return std::ranges::any_of(operands(requirement, 0, SIZE_MAX, kUsage), holds);
  const Syntax* operand = operands(requirement, 1, 1, kUsage)[0];
  if (requirement->starts_with("not")) return !holds(operand);
  if (!requirement->starts_with("library")) fail_usage(requirement, kUsage);
  return is_built_in(operand) || libraries_.contains(library_path(operand)) || !find_library(operand).empty();
}

void Expander::define_library(const Syntax* form) {
  const std::string path = library_path(operands(form, 1, SIZE_MAX, "(define-library name declaration ...)")[0]);
  Scope* library = new_top_level();
  Exports exports;
  for (const Syntax* declaration : operands(form->cdr, 0, SIZE_MAX, ""))
    expand_declaration(declaration, library, exports);
  for (const auto& [name, source] : exports) {
    const Binding binding = resolve_top_level(source.name, library);
    Global* const* global = std::get_if<Global*>(&binding);
    if (global != nullptr && (*global)->writes == 0 && (*global)->builtin == nullptr) {
      fail_at(form, "the library exports " + source.name + ", which it does not define");
    }
  }
  libraries_[path] = std::move(exports);
}

void Expander::expand_declaration(const Syntax* form, Scope* library, Exports& exports) {
  const Nesting nesting(depth_, form);
  if (form->starts_with("export")) {
    for (const Syntax* spec : operands(form, 0, SIZE_MAX, "(export name ...)")) {
      const Forms names =
          spec->starts_with("rename") ? operands(spec, 2, 2, "(rename inner outer)") : Forms{spec, spec};
      exports[name_of(names[1])] = {library, name_of(names[0])};
    }
  } else if (form->starts_with("cond-expand") || form->starts_with("include-library-declarations")) {
    const Keyword keyword = form->starts_with("cond-expand") ? Keyword::kCondExpand : Keyword::kInclude;
    for (const Syntax* inner : spliced_forms(keyword, form)) expand_declaration(inner, library, exports);
  } else if (form->starts_with("import") || form->starts_with("begin") || form->starts_with("include") ||
             form->starts_with("include-ci")) {
    expand_top_level(form, library);
  } else {
    fail_usage(form, "export, import, begin, include or cond-expand in a library");
  }
}

Expander::Exports Expander::library_exports(const Syntax* name) {
  const std::string path = library_path(name);
  if (is_built_in(name)) {
    Exports all;
    for (const auto& [text, source] : builtin_sources_) {
      if (!text.starts_with('%')) all[std::string(text)] = {builtins_, std::string(text)};
    }
    return all;
  }
  if (const std::string file = find_library(name); !libraries_.contains(path) && !file.empty()) {
    if (!loading_.insert(path).second) fail_at(name, "libraries import each other in a circle: " + path);
    for (const Syntax* form : read_file(file)) expand_top_level(form, new_top_level());
  }
  if (!libraries_.contains(path)) fail_at(name, "library not found: no definition, and no file " + path + ".sld");
  return libraries_[path];
}

Expander::Exports Expander::exports_of(const Syntax* set) {
  const Nesting nesting(depth_, set);
  if (!is_modified_set(set)) return library_exports(set);
  Exports source = exports_of(set->cdr->car);
  Exports result;
  if (set->starts_with("prefix")) {
    const std::string prefix = name_of(operands(set, 2, 2, "(prefix library name)")[1]);
    for (const auto& [name, what] : source) result[prefix + name] = what;
    return result;
  }
  for (const Syntax* item : operands(set->cdr, 0, SIZE_MAX, "a proper list")) {
    const bool is_rename = set->starts_with("rename");
    const std::string outer = name_of(is_rename ? operands(item, 1, 1, "(old new)")[0] : item);
    const std::string inner = is_rename ? name_of(item->car) : outer;
    if (!source.contains(inner)) fail_at(item, "the library does not export " + inner);
    result[outer] = source.extract(inner).mapped();
  }
  if (set->starts_with("except")) return source;
  if (set->starts_with("rename")) result.merge(source);
  return result;
}

void Expander::import(const Syntax* set, Scope* top_level) {
  if (!is_modified_set(set) && is_built_in(set)) return;
  for (const auto& [name, source] : exports_of(set)) {
    if (source.scope != builtins_) {
      bind(Name(name), resolve_top_level(source.name, source.scope), top_level);
    } else if (name != source.name) {
      bind(Name(name), view_of_builtin(source.name, top_level), top_level);
    }
  }
}

}  // namespace scheme
