/* Exits with status 0 if two Lua states share one heap through the glue, and the books hold the sum of both. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <tally/lua.h>

static uint64_t bytes_of(lua_State* state) {
  return (uint64_t)lua_gc(state, LUA_GCCOUNT) * 1024 + (uint64_t)lua_gc(state, LUA_GCCOUNTB);
}

int main(void) {
  tally_heap* heap = NULL;
  tally_lua glue;
  if (tally_heap_create(NULL, &heap) != TALLY_OK || !tally_lua_init(&glue, heap)) return 1;
  lua_State* full = tally_lua_newstate(&glue);
  lua_State* bare = lua_newstate(tally_lua_alloc, &glue);
  if (full == NULL || bare == NULL) return 1;

  luaL_openlibs(full);
  if (luaL_dostring(full, "assert(require('tally').stats().heap.footprint_bytes > 0)") != LUA_OK) return 1;
  const bool exact =
      tally_space_stats_read(heap, TALLY_SPACE_MANUAL).footprint_bytes == bytes_of(full) + bytes_of(bare);
  lua_close(full);
  lua_close(bare);
  tally_heap_destroy(heap);
  return exact ? 0 : 1;
}
