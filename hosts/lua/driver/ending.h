// A trace's leaks are what the program holds at its end, so that must be seen while its variables are still alive.
#pragma once

#include <lua.hpp>
#include <string_view>

namespace lua_host {

// Has a running trace judge the leaks now, unless that has been done.
void end_program(lua_State* state);

// Makes `os.exit` call that first.
void end_program_at_exit(lua_State* state);

// As `luaL_loadbuffer` and `luaL_loadfile`, for the chunk that runs last. If it may be traced, it calls `end_program`
// as it returns.
int load_last_text(lua_State* state, std::string_view text, const char* chunk_name);
int load_last_file(lua_State* state, const char* path);

}  // namespace lua_host
