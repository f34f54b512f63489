/* What the glue's files share. */
#ifndef TALLY_LUA_GLUE_H
#define TALLY_LUA_GLUE_H

#include <lauxlib.h>
#include <tally/lua.h>

/* With no block, Lua passes the kind of the new object in place of the old size. Any other number is no object. */
enum { kOther = 0, kUpvalue = LUA_NUMTYPES, kPrototype };
_Static_assert(kPrototype + 1 == TALLY_IMPL_LUA_KINDS, "every kind has a label");

/* Each function of the module has the heap as its upvalue. */
static inline tally_heap* heap_of(lua_State* state) { return lua_touserdata(state, lua_upvalueindex(1)); }

/* Tells the trace that the main thread's stack and frames, and the table of strings, are no leak. They grow at any
 * line of a script, and never shrink all the way. */
void tally_impl_lua_forget_own_blocks(lua_State* state, tally_heap* heap);

/* As `io` does: true, or nil and a message. */
static inline int answer(lua_State* state, tally_status status) {
  if (status == TALLY_OK) {
    lua_pushboolean(state, true);
    return 1;
  }
  luaL_pushfail(state);
  lua_pushstring(state, tally_last_error());
  return 2;
}

/* Pushes a text from `malloc`, frees it, and gives 1. If it is null, this raises Tally's last error. */
int tally_impl_lua_give_text(lua_State* state, char* text);

/* The heap's provider of `vm/lua`, and a state's room for the nodes of `tally.node`. */
bool tally_impl_lua_provide(tally_graph* graph, tally_detail detail, void* unused);
void tally_impl_lua_prepare_nodes(lua_State* state, tally_heap* heap);

extern const luaL_Reg tally_impl_lua_graph_functions[];
extern const luaL_Reg tally_impl_lua_trace_functions[];

#endif
