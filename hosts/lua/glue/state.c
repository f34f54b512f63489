#include <lauxlib.h>
#include <stdio.h>
#include <string.h>
#include <tally/lua.h>

typedef struct Warnings {
  bool shown;
  bool mid_message;
} Warnings;

static void warn(void* data, const char* piece, int continues) {
  Warnings* warnings = data;
  const bool starts = !warnings->mid_message;
  warnings->mid_message = continues;
  /* While warnings are off, stock Lua also obeys the last piece of a longer message. */
  if (piece[0] == '@' && !continues && (starts || !warnings->shown)) {
    if (strcmp(piece, "@on") == 0) warnings->shown = true;
    if (strcmp(piece, "@off") == 0) warnings->shown = false;
  } else if (warnings->shown) {
    fprintf(stderr, "%s%s%s", starts ? "Lua warning: " : "", piece, continues ? "" : "\n");
  }
}

static int panic(lua_State* state) {
  const bool is_text = lua_type(state, -1) == LUA_TSTRING;
  fprintf(stderr, "PANIC: a Lua error with no protected call round it: %s\n",
          is_text ? lua_tostring(state, -1) : luaL_typename(state, -1));
  return 0;
}

static int equip(lua_State* state) {
  tally_lua_preload(state, lua_touserdata(state, 1));
  /* Finalizers may warn during `lua_close`, which frees this only after the last of them. */
  Warnings* warnings = lua_newuserdatauv(state, sizeof *warnings, 0);
  *warnings = (Warnings){.shown = false};
  lua_rawsetp(state, LUA_REGISTRYINDEX, warnings);
  lua_setwarnf(state, warn, warnings);
  return 0;
}

lua_State* tally_lua_newstate(tally_lua* glue) {
  lua_State* state = lua_newstate(tally_lua_alloc, glue);
  if (state == nullptr) return nullptr;
  lua_atpanic(state, panic);
  lua_pushcfunction(state, equip);
  lua_pushlightuserdata(state, glue->impl_heap);
  if (lua_pcall(state, 1, 0, 0) == LUA_OK) return state;
  lua_close(state);
  return nullptr;
}
