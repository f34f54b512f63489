/* Runs Lua 5.4 on a heap's `manual` space. Link Tally::lua, or -ltally_lua before -ltally, and Lua itself. */
#ifndef TALLY_LUA_H
#define TALLY_LUA_H

#include <tally/tally.h>

struct lua_State;

#define TALLY_IMPL_LUA_KINDS 11

/* What any number of Lua states share. It must outlive them and stay where it is. All of it is private. */
typedef struct tally_lua {
  tally_heap* impl_heap;
  tally_pool* impl_pool;
  tally_type impl_labels[TALLY_IMPL_LUA_KINDS];
} tally_lua;

/* Opens the space, and registers a label for each of Lua's types and the provider of the node `vm/lua`, so call it once
 * for a heap. There is nothing to undo. False on failure, with the cause in `tally_last_error`. */
TALLY_API bool tally_lua_init(tally_lua* glue, tally_heap* heap);

/* In place of `luaL_newstate`, with like panic and warning functions. Once the package library is open, scripts can
 * `require "tally"`. End it with `lua_close`, before the heap is destroyed. Null when out of memory. */
TALLY_API struct lua_State* tally_lua_newstate(tally_lua* glue);

/* The `lua_Alloc` alone, for `lua_newstate(tally_lua_alloc, glue)`. */
TALLY_API void* tally_lua_alloc(void* glue, void* block, size_t old_size, size_t new_size);

/* Puts the module "tally" in `package.preload`. May raise a Lua error. */
TALLY_API void tally_lua_preload(struct lua_State* state, tally_heap* heap);

/* Says that the calling thread runs `state` from now on, so that traces show its Lua frames and those of the coroutines
 * that it resumes. Its allocator must be `tally_lua_alloc` with `glue`. Give null before the state is closed, or passes
 * to another thread. False when out of memory. */
TALLY_API bool tally_lua_trace_stacks(tally_lua* glue, struct lua_State* state);

/* For just before `lua_close` of the heap's only state. If a trace is running, it collects Lua's garbage, so that the
 * trace knows what the script still held. It ends the Lua frames either way. */
TALLY_API void tally_lua_trace_teardown(tally_lua* glue, struct lua_State* state);

#endif
