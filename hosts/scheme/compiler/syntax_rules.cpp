#include "compiler/syntax_rules.h"

#include <algorithm>

namespace scheme {
namespace {

// What a pattern variable stands for: one form, or under `depth` ellipses a sequence of matches.
struct Match {
  Name name;
  int depth = 0;
  const Syntax* form = nullptr;
  std::vector<Match> items = {};  // For a sequence, `form` is the pattern that was repeated.
};
using Matches = std::vector<Match>;

class Transcriber {
 public:
  Transcriber(const Macro& macro, const Syntax* use, Arena& arena, Effort& effort,
              const MatchesLiteral& matches_literal)
      : macro_(macro), use_(use), arena_(arena), effort_(effort), matches_literal_(matches_literal) {}

  const Syntax* run() {
    for (const Syntax* rules = macro_.rules; rules->is_pair(); rules = rules->cdr) {
      Matches matches;
      if (!match(rules->car->car->cdr, use_->cdr, matches)) continue;
      for (const Match& found : matches) bound_.push_back(&found);
      return fill(rules->car->cdr->car, false);
    }
    fail_at(use_, "bad syntax: no rule of " + std::string(use_->car->text) + " fits this use");
  }

 private:
  std::ptrdiff_t count_pairs(const Syntax* list) {
    std::ptrdiff_t count = 0;
    for (; list->is_pair(); list = list->cdr) count++;
    effort_.spend(count, use_);
    return count;
  }

  [[nodiscard]] bool is_literal(const Syntax* identifier) const {
    for (const Syntax* rest = macro_.literals; rest->is_pair(); rest = rest->cdr) {
      if (Name(rest->car) == Name(identifier)) return true;
    }
    return false;
  }
  [[nodiscard]] bool is_ellipsis(const Syntax* form) const {
    if (!form->is_symbol()) return false;
    return (macro_.ellipsis ? Name(form) == Name(macro_.ellipsis) : form->text == "...") && !is_literal(form);
  }
  [[nodiscard]] bool starts_with_ellipsis(const Syntax* list) const {
    return list->is_pair() && is_ellipsis(list->car);
  }

  // Calls `visit(identifier, ellipses that apply to it)` for each identifier of a pattern or template, in order.
  void for_each_identifier(const Syntax* form, int depth, const auto& visit) {
    const Nesting nesting(nesting_, use_);
    effort_.spend(1, use_);
    while (form->is_pair()) {
      const Syntax* element = form->car;
      int ellipses = 0;
      for (form = form->cdr; starts_with_ellipsis(form); form = form->cdr) ellipses++;
      for_each_identifier(element, depth + ellipses, visit);
    }
    if (form->kind == Syntax::Kind::kVector) for_each_identifier(form->car, depth, visit);
    if (form->is_symbol()) visit(form, depth);
  }

  bool match(const Syntax* pattern, const Syntax* form, Matches& out) {
    const Nesting nesting(nesting_, use_);
    effort_.spend(1, use_);
    while (pattern->is_pair()) {
      if (starts_with_ellipsis(pattern->cdr)) {
        if (!match_many(pattern->car, count_pairs(form) - count_pairs(pattern->cdr->cdr), form, out)) return false;
        pattern = pattern->cdr->cdr;
      } else {
        if (!form->is_pair() || !match(pattern->car, form->car, out)) return false;
        pattern = pattern->cdr;
        form = form->cdr;
      }
    }
    if (pattern->is_symbol()) {
      if (is_literal(pattern)) return form->is_symbol() && matches_literal_(form, pattern);
      if (pattern->text != "_") out.push_back({.name = Name(pattern), .form = form});
      return true;
    }
    if (pattern->kind != form->kind) return false;
    if (pattern->kind == Syntax::Kind::kVector) return match(pattern->car, form->car, out);
    return pattern->immediate == form->immediate && pattern->number == form->number && pattern->text == form->text;
  }

  // Matches, and steps over, the first `count` elements of `list`.
  bool match_many(const Syntax* pattern, std::ptrdiff_t count, const Syntax*& list, Matches& out) {
    const std::size_t first = out.size();
    for_each_identifier(pattern, 1, [&](const Syntax* identifier, int depth) {
      if (!is_literal(identifier) && identifier->text != "_") out.push_back({Name(identifier), depth, pattern});
    });
    for (Matches one; count > 0; count--, list = list->cdr, one.clear()) {
      if (!match(pattern, list->car, one)) return false;
      if (first + one.size() != out.size()) fail_at(use_, "misplaced ellipsis in a pattern of this macro");
      for (std::size_t i = 0; i < one.size(); i++) out[first + i].items.push_back(std::move(one[i]));
    }
    return true;
  }

  [[nodiscard]] const Match* find(const Syntax* identifier, int min_depth) const {
    const auto found = std::find_if(bound_.rbegin(), bound_.rend(), [&](const Match* match) {
      return match->depth >= min_depth && match->name == Name(identifier);
    });
    return found == bound_.rend() ? nullptr : *found;
  }

  // New code takes the place of the macro's use, so that errors point there.
  const Syntax* fill(const Syntax* form, bool is_escaped) {
    const Nesting nesting(nesting_, use_);
    effort_.spend(1, use_);
    if (form->is_symbol()) return fill_identifier(form);
    if (form->kind == Syntax::Kind::kVector) {
      return arena_.make(Syntax{.kind = form->kind, .where = use_->where, .car = fill(form->car, is_escaped)});
    }
    if (!form->is_pair()) return form;
    if (!is_escaped && is_ellipsis(form->car) && form->cdr->is_pair()) return fill(form->cdr->car, true);
    Forms parts;
    while (form->is_pair()) {
      const Syntax* element = form->car;
      int ellipses = 0;
      for (form = form->cdr; !is_escaped && starts_with_ellipsis(form); form = form->cdr) ellipses++;
      fill_many(element, ellipses, is_escaped, parts);
    }
    return arena_.list(parts, fill(form, is_escaped), use_->where);
  }

  // The variables that the outermost of `ellipses` steps through. One that has more ellipses here than in the pattern
  // goes with the variables that it was matched beside, or else with the innermost ellipses.
  std::vector<const Match*> repeated_in(const Syntax* form, int ellipses) {
    std::vector<const Match*> sequences;
    std::vector<const Match*> shallow;
    std::vector<const Match*> restarted;  // Already being stepped through, as the second `a` in ((a a ...) ...).
    for_each_identifier(form, ellipses, [&](const Syntax* identifier, int depth) {
      const Match* match = find(identifier, 0);
      if (match != nullptr && match->depth > 0) (match->depth >= depth ? sequences : shallow).push_back(match);
      if (const Match* whole = find(identifier, depth)) restarted.push_back(whole);
    });
    for (const Match* match : shallow) {
      if (std::ranges::contains(sequences, match->form, &Match::form)) sequences.push_back(match);
    }
    return sequences.empty() ? restarted : sequences;
  }

  void fill_many(const Syntax* form, int ellipses, bool is_escaped, Forms& out) {
    if (ellipses == 0) return out.push_back(fill(form, is_escaped));
    const std::vector<const Match*> sequences = repeated_in(form, ellipses);
    if (sequences.empty()) fail_at(use_, "too many ellipses in a template of this macro");
    const std::size_t count = sequences[0]->items.size();
    if (std::ranges::any_of(sequences, [&](const Match* other) { return other->items.size() != count; })) {
      fail_at(use_, "bad syntax: sequences that share an ellipsis differ in length");
    }
    for (std::size_t i = 0; i < count; i++) {
      for (const Match* sequence : sequences) bound_.push_back(&sequence->items[i]);
      fill_many(form, ellipses - 1, is_escaped, out);
      bound_.resize(bound_.size() - sequences.size());
    }
  }

  const Syntax* fill_identifier(const Syntax* identifier) {
    if (const Match* match = find(identifier, 0)) {
      if (match->depth > 0) fail_at(use_, "missing ellipsis after " + std::string(identifier->text) + " in a template");
      return match->form;
    }
    const Syntax*& alias = aliases_[Name(identifier)];
    if (alias == nullptr) {
      alias = arena_.make(Syntax{.kind = Syntax::Kind::kSymbol,
                                 .where = use_->where,
                                 .text = identifier->text,
                                 .car = identifier,
                                 .scope = macro_.scope});
    }
    return alias;
  }

  const Macro& macro_;
  const Syntax* use_;
  Arena& arena_;
  Effort& effort_;
  const MatchesLiteral& matches_literal_;
  std::vector<const Match*> bound_;  // Later entries hide earlier ones.
  std::unordered_map<Name, const Syntax*, Name::Hash> aliases_;
  int nesting_ = 0;
};

}  // namespace

const Syntax* transcribe(const Macro& macro, const Syntax* form, Arena& arena, Effort& effort,
                         const MatchesLiteral& matches_literal) {
  return Transcriber(macro, form, arena, effort, matches_literal).run();
}

}  // namespace scheme
