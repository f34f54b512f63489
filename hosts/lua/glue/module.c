/* `require "tally"`. */
#include <lauxlib.h>
#include <stdlib.h>
#include <tally/lua.h>

#include "glue.h"

static void set_count(lua_State* state, const char* name, uint64_t count) {
  lua_pushinteger(state, (lua_Integer)count);
  lua_setfield(state, -2, name);
}

static void set_usage(lua_State* state, const char* name, const tally_space_stats* usage) {
  lua_newtable(state);
#define SET(field) set_count(state, #field, usage->field)
  SET(allocated_bytes);
  SET(allocated_objects);
  SET(freed_bytes);
  SET(freed_objects);
  SET(moved_bytes);
  SET(moved_objects);
  SET(footprint_bytes);
  SET(footprint_objects);
  SET(peak_bytes);
  SET(committed_bytes);
#undef SET
  lua_setfield(state, -2, name);
}

static int stats(lua_State* state) {
  const tally_stats now = tally_stats_read(heap_of(state)); /* First, so that it leaves out the tables below. */
  lua_newtable(state);
  set_count(state, "uptime_ns", now.uptime_ns);
  set_count(state, "limit_bytes", now.limit_bytes);
  set_usage(state, "heap", &now.heap);
  set_usage(state, "non_heap", &now.non_heap);
  set_usage(state, "total", &now.total);
  lua_newtable(state);
  for (int space = 0; space < TALLY_SPACE_COUNT; ++space) set_usage(state, tally_space_name(space), &now.spaces[space]);
  lua_setfield(state, -2, "spaces");
  return 1;
}

static int gauge(lua_State* state) {
  const char* name = luaL_checkstring(state, 1);
  const lua_Integer value = luaL_checkinteger(state, 2);
  tally_gauge* registered = tally_gauge_register(heap_of(state), name, luaL_optstring(state, 3, nullptr));
  if (registered == nullptr) return luaL_error(state, "%s", tally_last_error());
  tally_gauge_set(registered, value);
  return 0;
}

static int copy_text(lua_State* state) {
  lua_pushstring(state, lua_touserdata(state, 1));
  return 1;
}

int tally_impl_lua_give_text(lua_State* state, char* text) {
  if (text == nullptr) return luaL_error(state, "%s", tally_last_error());
  /* Protected, so that `text` is freed even if Lua has no memory for its copy. */
  lua_pushcfunction(state, copy_text);
  lua_pushlightuserdata(state, text);
  const int status = lua_pcall(state, 1, 1, 0);
  free(text);
  return status == LUA_OK ? 1 : lua_error(state);
}

static int report(lua_State* state) {
  enum { kPrometheus = TALLY_REPORT_JSON + 1 };
  static const char* const kFormats[] = {
      [TALLY_REPORT_TEXT] = "text", [TALLY_REPORT_JSON] = "json", [kPrometheus] = "prometheus", nullptr};
  const int format = luaL_checkoption(state, 1, "text", kFormats);
  char* text = format == kPrometheus ? tally_prometheus(heap_of(state), nullptr) : tally_report(heap_of(state), format);
  return tally_impl_lua_give_text(state, text);
}

static int open_module(lua_State* state) {
  static const luaL_Reg kFunctions[] = {{"stats", stats}, {"report", report}, {"gauge", gauge}, {nullptr, nullptr}};
  luaL_newlibtable(state, kFunctions);
  lua_pushlightuserdata(state, heap_of(state));
  luaL_setfuncs(state, kFunctions, 1);
  lua_pushlightuserdata(state, heap_of(state));
  luaL_setfuncs(state, tally_impl_lua_trace_functions, 1);
  lua_pushlightuserdata(state, heap_of(state));
  luaL_setfuncs(state, tally_impl_lua_graph_functions, 1);
  lua_pushliteral(state, TALLY_VERSION);
  lua_setfield(state, -2, "version");
  return 1;
}

void tally_lua_preload(lua_State* state, tally_heap* heap) {
  tally_impl_lua_prepare_nodes(state, heap);
  luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushlightuserdata(state, heap);
  lua_pushcclosure(state, open_module, 1);
  lua_setfield(state, -2, "tally");
  lua_pop(state, 1);
}
