#include "ending.h"

#include <sys/stat.h>
#include <tally/lua.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>

namespace lua_host {
namespace {

// Lua closes this variable last, with the others still in their frame. A hook on returns would slow every call. The
// chunk's upvalue brings in the value to close, and is then set to the globals. There is no newline, so lines stay
// true.
constexpr std::string_view kPrologue = "local tally_lua_end <close> = _ENV; _ENV = tally_lua_end[1];";

tally_lua* glue_of(lua_State* state) {
  void* glue = nullptr;
  lua_getallocf(state, &glue);
  return static_cast<tally_lua*>(glue);
}

bool is_traced(lua_State* state) { return tally_trace_is_running(glue_of(state)->impl_heap); }

int close_last_chunk(lua_State* state) {
  lua_Debug chunk;
  if (lua_getstack(state, 1, &chunk) == 0 || lua_getinfo(state, "S", &chunk) == 0 || chunk.linedefined != 0) return 0;
  // Its other registers still have the values of expressions, and of variables whose block has ended.
  for (int slot = 1; const char* name = lua_getlocal(state, &chunk, slot); ++slot) {
    lua_pop(state, 1);
    if (std::strcmp(name, "(temporary)") != 0) continue;
    lua_pushnil(state);
    lua_setlocal(state, &chunk, slot);
  }
  end_program(state);
  return 0;
}

// Not inlined, so that a trace's suppressions can name it.
[[gnu::noinline]] void give_value_to_close(lua_State* state) {
  lua_createtable(state, 1, 1);
  lua_pushglobaltable(state);
  lua_rawseti(state, -2, 1);
  lua_pushcfunction(state, close_last_chunk);
  lua_setfield(state, -2, "__close");
  lua_pushvalue(state, -1);
  lua_setmetatable(state, -2);
  lua_setupvalue(state, -2, 1);
}

struct Loaded {
  int status = LUA_OK;
  bool has_prologue = false;
};

// This raises no Lua error, so it may own memory. A precompiled chunk, or one with all the variables that Lua allows,
// cannot take the prologue.
Loaded load_with_prologue(lua_State* state, std::string_view text, const char* chunk_name) {
  if (is_traced(state) || text.contains("trace_start")) {
    const std::string whole = std::string(kPrologue).append(text);
    if (luaL_loadbuffer(state, whole.data(), whole.size(), chunk_name) == LUA_OK) return {LUA_OK, true};
    lua_pop(state, 1);
  }
  return {luaL_loadbuffer(state, text.data(), text.size(), chunk_name)};
}

// Leaves off a byte order mark and a first line that starts with '#', as Lua's own loader does.
std::string_view code_in(std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  if (!file.starts_with('#')) return file;
  file.remove_prefix(std::min(file.find('\n'), file.size()));
  return file.starts_with("\n" LUA_SIGNATURE) ? file.substr(1) : file;
}

// False leaves it to Lua's own loader, which takes a stream as it comes, and words the errors.
bool try_load_file(lua_State* state, const char* path, Loaded& loaded) {
  struct stat status{};
  const bool is_regular = path != nullptr && stat(path, &status) == 0 && S_ISREG(status.st_mode);
  if (!is_regular && !is_traced(state)) return false;
  std::FILE* file = path != nullptr ? std::fopen(path, "r") : stdin;
  if (file == nullptr) return false;
  std::string text;
  std::array<char, BUFSIZ> block;
  while (const std::size_t bytes = std::fread(block.data(), 1, block.size(), file)) text.append(block.data(), bytes);
  const bool is_read = std::ferror(file) == 0;
  if (path != nullptr) std::fclose(file);
  const std::string chunk_name = path != nullptr ? std::string("@").append(path) : "=stdin";
  if (is_read) loaded = load_with_prologue(state, code_in(text), chunk_name.c_str());
  return is_read;
}

int finish_loading(lua_State* state, Loaded loaded) {
  if (loaded.has_prologue) give_value_to_close(state);
  return loaded.status;
}

int exit_program(lua_State* state) {
  if (!lua_isboolean(state, 1)) luaL_optinteger(state, 1, 0);  // With a bad status, the program goes on.
  end_program(state);
  return lua_tocfunction(state, lua_upvalueindex(1))(state);
}

}  // namespace

void end_program(lua_State* state) {
  static bool has_ended = false;
  if (!std::exchange(has_ended, true)) tally_lua_trace_teardown(glue_of(state), state);
}

void end_program_at_exit(lua_State* state) {
  lua_getglobal(state, LUA_OSLIBNAME);
  lua_getfield(state, -1, "exit");
  lua_pushcclosure(state, exit_program, 1);
  lua_setfield(state, -2, "exit");
  lua_pop(state, 1);
}

int load_last_text(lua_State* state, std::string_view text, const char* chunk_name) {
  return finish_loading(state, load_with_prologue(state, text, chunk_name));
}

int load_last_file(lua_State* state, const char* path) {
  Loaded loaded;
  return try_load_file(state, path, loaded) ? finish_loading(state, loaded) : luaL_loadfile(state, path);
}

}  // namespace lua_host
