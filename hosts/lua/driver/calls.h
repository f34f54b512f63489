// Lua raises errors with longjmp, so no frame that calls into it outside a protected call may own anything.
#pragma once

#include <lua.hpp>

namespace lua_host {

enum class OnError { kGoesOn, kProgramEnds };

// As `lua_pcall`, but an error gains a traceback and SIGINT raises one.
[[nodiscard]] int call_traced(lua_State* state, int arguments, int results, OnError on_error);

// Unless `status` is LUA_OK, pops the error and prints it, after `program` if that is not null.
bool succeeded(lua_State* state, int status, const char* program);

}  // namespace lua_host
