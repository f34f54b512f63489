#pragma once

#include <lua.hpp>

namespace lua_host {

// Reads, runs and prints until standard input ends. Clears the stack, and may raise a Lua error.
void run_prompt(lua_State* state);

}  // namespace lua_host
