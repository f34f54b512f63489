#pragma once

#include <tally/options.h>

#include <cstddef>
#include <string>
#include <vector>

namespace lua_host {

// An option that takes effect in its turn, before the script.
struct Step {
  enum class Kind { kExecute, kRequire, kWarn } kind;
  const char* text = nullptr;
  std::string global = {};  // For kRequire.
};

struct CommandLine {
  [[nodiscard]] const char* program() const { return words[0][0] != '\0' ? words[0] : "tally-lua"; }

  std::vector<const char*> words;  // All but Tally's flags: what `arg` holds.
  std::size_t script = 0;          // Its index in `words`, or 0 if there is none.
  bool script_is_stdin = false;
  std::vector<Step> steps;
  bool interactive = false, shows_version = false, ignores_environment = false, shows_help = false;

  std::string problem;  // Empty if it is well formed.
  bool problem_is_tallys = false;
};

// Tally's flags may stand anywhere among Lua's options, and go into `options`.
CommandLine parse_command_line(int argc, char** argv, tally_options* options);

std::string usage(const char* program);

}  // namespace lua_host
