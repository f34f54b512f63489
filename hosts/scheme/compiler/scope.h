// What names mean. Hygiene works by renaming: each expansion of a macro wraps the identifiers that it inserts in
// fresh aliases. Binding an alias captures only that alias, and a free one means what its original meant where the
// macro was defined.
#pragma once

#include <unordered_map>
#include <variant>

#include "compiler/tree.h"

namespace scheme {

// Equal for two identifiers when binding one would capture the other.
struct Name {
  explicit Name(std::string_view plain) : text(plain) {}
  explicit Name(const Syntax* identifier) : text(identifier->text), alias(identifier->scope ? identifier : nullptr) {}
  bool operator==(const Name&) const = default;

  struct Hash {
    std::size_t operator()(const Name& name) const {
      return name.alias ? std::hash<const Syntax*>{}(name.alias) : std::hash<std::string_view>{}(name.text);
    }
  };

  std::string_view text;
  const Syntax* alias = nullptr;
};

// The forms that are written in C++. The prelude's macros supply the rest.
enum class Keyword : std::uint8_t {
  kQuote,
  kIf,
  kOr,
  kLambda,
  kLet,
  kSet,
  kBegin,
  kDefine,
  kDefineSyntax,
  kLetSyntax,
  kLetrecSyntax,
  kSyntaxRules,
  kSyntaxError,
  kCondExpand,
  kInclude,
  kIncludeCi,
  kImport,
  kDefineLibrary,
  kPosition,  // (%position name (other ...)) is the place of `name` among the others, from 1.
  kIfListed,  // (%if-listed name (other ...)) is `name` if it is among the others, and otherwise #f.
  kElse,
  kArrow,
  kEllipsis,
  kUnderscore,
  kUnquote,
  kUnquoteSplicing,
};

struct Macro {
  const Syntax* ellipsis;  // Null for the usual one.
  const Syntax* literals;
  const Syntax* rules;
  Scope* scope;
};

using Binding = std::variant<Variable*, Global*, const Macro*, Keyword>;

struct Scope {
  Scope* parent;  // Null at the top level of a program, a library or the prelude.
  std::pmr::unordered_map<Name, Binding, Name::Hash> bindings;
};

// Counts the steps of expanding one top-level form. Macros share the parts of their input, so an expansion that makes
// few nodes may still take any time to match, or to walk.
class Effort {
 public:
  void spend(std::size_t steps, const Syntax* form) {
    steps_ += steps;
    if (steps_ > kMaxSteps) give_up(form);
  }
  // A step for each part of a datum, as often as it occurs.
  void spend_on(const Syntax* datum) {
    for (Forms pending{datum}; !pending.empty(); spend(1, datum)) {
      const Syntax* part = pending.back();
      pending.pop_back();
      if (part->is_pair()) pending.push_back(part->cdr);
      if (!part->is_symbol() && part->car != nullptr) pending.push_back(part->car);
    }
  }
  [[noreturn]] static void give_up(const Syntax* form) {
    fail_at(form, "macro expansion is too large, or does not end");
  }

 private:
  static constexpr std::size_t kMaxSteps = 20'000'000;
  std::size_t steps_ = 0;
};

// Counts one level of recursion for as long as it lives.
class Nesting {
 public:
  Nesting(int& depth, const Syntax* form) : depth_(depth) {
    if (depth_ >= kMaxNesting) fail_at(form, "code is nested more than 10000 deep");
    depth_++;
  }
  ~Nesting() { depth_--; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

}  // namespace scheme
