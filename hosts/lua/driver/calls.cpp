#include "calls.h"

#include <atomic>
#include <csignal>
#include <cstdio>

#include "ending.h"

namespace lua_host {
namespace {

std::atomic<lua_State*> interruptible = nullptr;

void raise_interruption(lua_State* state, lua_Debug* /*where*/) {
  lua_sethook(state, nullptr, 0, 0);
  luaL_error(state, "interrupted!");
}

// Setting a hook is all that Lua allows a signal handler.
void request_interruption(int /*signal*/) {
  lua_sethook(interruptible, raise_interruption, LUA_MASKCOUNT | LUA_MASKLINE | LUA_MASKCALL | LUA_MASKRET, 1);
}

// A handler runs once, so that a second SIGINT ends a program that is stuck in C.
void on_sigint(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
}

int describe_error(lua_State* state) {
  if (lua_isstring(state, 1) == 0) {
    const bool describes_itself = luaL_callmeta(state, 1, "__tostring") != 0 && lua_type(state, -1) == LUA_TSTRING;
    if (describes_itself) return 1;
    lua_pushfstring(state, "(error object is a %s value)", luaL_typename(state, 1));
  }
  luaL_traceback(state, state, lua_tostring(state, -1), 1);
  return 1;
}

int describe_fatal_error(lua_State* state) {
  end_program(state);
  return describe_error(state);
}

}  // namespace

int call_traced(lua_State* state, int arguments, int results, OnError on_error) {
  lua_pushcfunction(state, on_error == OnError::kProgramEnds ? describe_fatal_error : describe_error);
  const int handler = lua_absindex(state, -(arguments + 2));
  lua_insert(state, handler);
  interruptible = state;
  on_sigint(request_interruption);
  const int status = lua_pcall(state, arguments, results, handler);
  on_sigint(SIG_DFL);
  lua_remove(state, handler);
  return status;
}

bool succeeded(lua_State* state, int status, const char* program) {
  if (status == LUA_OK) return true;
  const char* message = lua_type(state, -1) == LUA_TSTRING ? lua_tostring(state, -1) : "(the error is not a string)";
  if (program != nullptr) std::fprintf(stderr, "%s: ", program);
  std::fprintf(stderr, "%s\n", message);
  lua_pop(state, 1);
  return false;
}

}  // namespace lua_host
