#pragma once

#include <lua.hpp>

#include "command_line.h"

namespace lua_host {

// Does all that the command line asks, on a new state. False once it has printed an error that ended the run.
[[nodiscard]] bool run_session(lua_State* state, const CommandLine& line);

}  // namespace lua_host
