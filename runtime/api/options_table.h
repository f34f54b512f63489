// The one list of runtime flags. Parsing, error messages and the help text all come from it.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "api/options.h"

namespace tally {

using FlagValue = std::optional<std::string_view>;  // Nothing for a flag given bare.

struct Flag {
  std::string_view name;      // Without the dashes.
  std::string_view syntax;    // What follows the name in the help.
  std::string_view meaning;   // May have several lines.
  std::string_view expected;  // Completes "expected ..." in an error.
  // False for a bad value, and then `options` are unchanged.
  bool (*apply)(tally_options& options, FlagValue value);
};

[[nodiscard]] std::span<const Flag> all_flags() noexcept;

}  // namespace tally
