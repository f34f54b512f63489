/* The tracing functions of `require "tally"`. */
#include "glue.h"

/* Twice, as an object with a finalizer outlives the first. Lua refuses inside a finalizer. */
static void collect_for_trace(lua_State* state, tally_heap* heap) {
  if (!tally_trace_is_running(heap) || lua_gc(state, LUA_GCCOLLECT) < 0) return;
  lua_gc(state, LUA_GCCOLLECT);
  tally_trace_vm_collected(heap);
  tally_impl_lua_forget_own_blocks(state, heap);
}

void tally_lua_trace_teardown(tally_lua* glue, lua_State* state) {
  collect_for_trace(state, glue->impl_heap);
  tally_trace_teardown(glue->impl_heap);
  tally_lua_trace_stacks(glue, nullptr);
}

/* Takes the options, and a table in which `sample = 0` stands for --mem-trace-sample=0. */
static int set_options(lua_State* state) {
  for (lua_pushnil(state); lua_next(state, 2); lua_settop(state, 3)) {
    if (lua_type(state, 3) != LUA_TSTRING) return luaL_error(state, "a trace's settings are named by strings");
    const char* name = lua_pushfstring(state, "mem-trace-%s", lua_tostring(state, 3));
    const bool is_bare = lua_isboolean(state, 4);
    if (is_bare && !lua_toboolean(state, 4)) continue;
    const char* value = is_bare ? nullptr : luaL_tolstring(state, 4, nullptr);
    if (tally_options_set(lua_touserdata(state, 1), name, value) != TALLY_OK) {
      return luaL_error(state, "%s", tally_last_error());
    }
  }
  return 0;
}

static int trace_start(lua_State* state) {
  const char* path = luaL_checkstring(state, 1);
  if (lua_isnoneornil(state, 2)) return answer(state, tally_trace_start(heap_of(state), path, nullptr));
  luaL_checktype(state, 2, LUA_TTABLE);
  tally_options* options = tally_options_new();
  if (options == nullptr) return luaL_error(state, "%s", tally_last_error());
  /* Protected, so that the options are freed after an error. */
  lua_pushcfunction(state, set_options);
  lua_pushlightuserdata(state, options);
  lua_pushvalue(state, 2);
  const bool is_set = lua_pcall(state, 2, 0, 0) == LUA_OK;
  const tally_status status = is_set ? tally_trace_start(heap_of(state), path, options) : TALLY_ERROR_INVALID;
  tally_options_free(options);
  return is_set ? answer(state, status) : lua_error(state);
}

static int trace_flush(lua_State* state) { return answer(state, tally_trace_flush(heap_of(state))); }

static int trace_stop(lua_State* state) {
  collect_for_trace(state, heap_of(state));
  return answer(state, tally_trace_stop(heap_of(state)));
}

static int step(lua_State* state) {
  tally_trace_step(heap_of(state), luaL_optstring(state, 1, nullptr));
  return 0;
}

static int close_owner(lua_State* state) {
  size_t* depth = luaL_checkudata(state, 1, "tally.owner");
  tally_trace_owner_pop(heap_of(state), *depth);
  *depth = SIZE_MAX; /* A second time closes nothing. */
  return 0;
}

/* Gives a value to close: `local scope <close> = tally.owner("cache")`. */
static int owner(lua_State* state) {
  const char* label = luaL_checkstring(state, 1);
  size_t* depth = lua_newuserdatauv(state, sizeof *depth, 0);
  if (luaL_newmetatable(state, "tally.owner")) {
    lua_pushlightuserdata(state, heap_of(state));
    lua_pushcclosure(state, close_owner, 1);
    lua_setfield(state, -2, "__close");
  }
  lua_setmetatable(state, -2);
  *depth = tally_trace_owner_push(heap_of(state), label);
  return 1;
}

static const void* check_object(lua_State* state) {
  const void* address = lua_topointer(state, 1);
  luaL_argexpected(state, address != nullptr, 1, "string, table, function, coroutine or userdata");
  return address;
}

static int set_owner(lua_State* state) {
  tally_trace_owner_set(heap_of(state), check_object(state), luaL_optstring(state, 2, nullptr));
  return 0;
}

static int access(lua_State* state) {
  static const char* const kKinds[] = {[TALLY_ACCESS_READ] = "read", [TALLY_ACCESS_WRITE] = "write", nullptr};
  tally_trace_access(heap_of(state), check_object(state), 1, luaL_checkoption(state, 2, "read", kKinds));
  return 0;
}

const luaL_Reg tally_impl_lua_trace_functions[] = {{"trace_start", trace_start},
                                                   {"trace_flush", trace_flush},
                                                   {"trace_stop", trace_stop},
                                                   {"step", step},
                                                   {"owner", owner},
                                                   {"set_owner", set_owner},
                                                   {"access", access},
                                                   {nullptr, nullptr}};
