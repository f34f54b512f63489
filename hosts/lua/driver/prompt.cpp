#include "prompt.h"

#include <cstdio>  // Before readline's headers, which need it.
#include <cstdlib>
#include <optional>
#include <string_view>

#include <readline/history.h>
#include <readline/readline.h>

#include "calls.h"

namespace lua_host {
namespace {

// Kept here until the next line, so that an error while Lua copies it leaks nothing.
char* typed_line = nullptr;

// Null at the end of the input.
const char* read_line(lua_State* state, const char* prompt_variable, const char* default_prompt) {
  const int top = lua_gettop(state);
  const bool is_set = lua_getglobal(state, prompt_variable) != LUA_TNIL;
  const char* prompt = is_set ? luaL_tolstring(state, -1, nullptr) : default_prompt;
  std::free(typed_line);
  typed_line = readline(prompt);
  lua_settop(state, top);
  return typed_line;
}

std::string_view text_at(lua_State* state, int index) {
  std::size_t size = 0;
  const char* text = lua_tolstring(state, index, &size);
  return {text, size};
}

// Replaces the text on top of the stack with its function, or with an error.
int compile_top(lua_State* state) {
  const std::string_view source = text_at(state, -1);
  const int status = luaL_loadbuffer(state, source.data(), source.size(), "=stdin");
  lua_replace(state, -2);
  return status;
}

// Starts from an empty stack, and leaves a function or an error on it. Nothing if the input has ended.
std::optional<int> read_entry(lua_State* state) {
  constexpr int kSource = 1;
  const char* line = read_line(state, "_PROMPT", "> ");
  if (line == nullptr) return std::nullopt;
  const bool is_old_style_expression = line[0] == '=';
  lua_pushfstring(state, is_old_style_expression ? "return %s" : "%s", line + (is_old_style_expression ? 1 : 0));

  lua_pushfstring(state, "return %s;", lua_tostring(state, kSource));
  int status = compile_top(state);
  for (bool wants_more = status != LUA_OK; wants_more;) {
    lua_settop(state, kSource);
    lua_pushvalue(state, kSource);
    status = compile_top(state);
    const bool is_cut_short = status == LUA_ERRSYNTAX && text_at(state, -1).ends_with("<eof>");
    line = is_cut_short ? read_line(state, "_PROMPT2", ">> ") : nullptr;
    wants_more = line != nullptr;
    if (wants_more) {
      lua_pushfstring(state, "%s\n%s", lua_tostring(state, kSource), line);
      lua_replace(state, kSource);
    }
  }
  if (!text_at(state, kSource).empty()) add_history(lua_tostring(state, kSource));
  lua_remove(state, kSource);
  return status;
}

// Hands the whole stack to the script's own `print`.
void print_results(lua_State* state) {
  const int results = lua_gettop(state);
  if (results == 0) return;
  luaL_checkstack(state, LUA_MINSTACK, "too many results to print");
  lua_getglobal(state, "print");
  lua_insert(state, 1);
  const int status = lua_pcall(state, results, 0, 0);
  if (status != LUA_OK) lua_pushfstring(state, "error calling 'print' (%s)", lua_tostring(state, -1));
  succeeded(state, status, nullptr);
}

}  // namespace

void run_prompt(lua_State* state) {
  rl_readline_name = "lua";  // For `$if lua` in a user's .inputrc.
  for (;;) {
    lua_settop(state, 0);
    const std::optional<int> compiled = read_entry(state);
    if (!compiled) break;
    const int status = *compiled == LUA_OK ? call_traced(state, 0, LUA_MULTRET, OnError::kGoesOn) : *compiled;
    if (succeeded(state, status, nullptr)) print_results(state);
  }
  std::puts("");
  std::fflush(stdout);
}

}  // namespace lua_host
