// Pattern matching and template filling for `syntax-rules`.
#pragma once

#include <functional>

#include "compiler/scope.h"

namespace scheme {

// Whether an identifier in a macro's use means the same as one of its literals.
using MatchesLiteral = std::function<bool(const Syntax* identifier, const Syntax* literal)>;

// The expansion of `form` by the first rule that fits it. Fails if none does.
const Syntax* transcribe(const Macro& macro, const Syntax* form, Arena& arena, Effort& effort,
                         const MatchesLiteral& matches_literal);

}  // namespace scheme
