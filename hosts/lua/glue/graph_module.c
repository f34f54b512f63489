/* Lua's nodes in the memory graph: `vm/lua`, and beneath it those that scripts set with `tally.node`. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "glue.h"

bool tally_impl_lua_provide(tally_graph* graph, tally_detail detail, void* unused) {
  (void)detail, (void)unused;
  const tally_space_stats* blocks = &tally_graph_stats(graph)->spaces[TALLY_SPACE_MANUAL];
  tally_node* node = tally_node_add(graph, "vm/lua");
  tally_node_size(node, blocks->footprint_bytes);
  tally_node_count(node, "object_count", blocks->footprint_objects);
  tally_node_owns(node, "tally/manual", 0);
  return true;
}

typedef struct ScriptNode {
  const char* name;           /* It follows the node, in the same block. */
  lua_Integer bytes, objects; /* No count if `objects` is negative. */
} ScriptNode;

/* A userdata in one state's registry. The provider runs on other threads, where it must not touch Lua, so the nodes
 * are copies from `malloc`. */
typedef struct ScriptNodes {
  tally_heap* heap;         /* Null once the state is closing. */
  tally_provider* provider; /* Null until the first node. */
  pthread_mutex_t mutex;    /* For changes to the rest, and for the provider. */
  void* nodes;              /* A `tsearch` tree, by name. */
} ScriptNodes;

static const char kScriptNodesKey = 0;

static int compare_names(const void* one, const void* other) {
  return strcmp(((const ScriptNode*)one)->name, ((const ScriptNode*)other)->name);
}

static void provide_script_node(const void* entry, VISIT visit, void* graph) {
  if (visit != postorder && visit != leaf) return; /* These two come in the order of the names. */
  const ScriptNode* set = *(ScriptNode* const*)entry;
  tally_node* node = tally_node_add(graph, set->name);
  tally_node_size(node, (uint64_t)set->bytes);
  if (set->objects >= 0) tally_node_count(node, "object_count", (uint64_t)set->objects);
}

static bool provide_script_nodes(tally_graph* graph, tally_detail detail, void* data) {
  ScriptNodes* all = data;
  if (detail == TALLY_DETAIL_BACKGROUND) return true;
  pthread_mutex_lock(&all->mutex);
  twalk_r(all->nodes, provide_script_node, graph);
  pthread_mutex_unlock(&all->mutex);
  return true;
}

static int close_script_nodes(lua_State* state) {
  ScriptNodes* all = lua_touserdata(state, 1);
  tally_provider_remove(all->heap, all->provider);
  tdestroy(all->nodes, free);
  *all = (ScriptNodes){.heap = nullptr};
  return 0;
}

/* Not on first use: an object that is made while the state closes is never finalized. */
void tally_impl_lua_prepare_nodes(lua_State* state, tally_heap* heap) {
  ScriptNodes* all = lua_newuserdatauv(state, sizeof *all, 0);
  *all = (ScriptNodes){.heap = heap, .mutex = PTHREAD_MUTEX_INITIALIZER};
  lua_createtable(state, 0, 1);
  lua_pushcfunction(state, close_script_nodes);
  lua_setfield(state, -2, "__gc");
  lua_setmetatable(state, -2);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &kScriptNodesKey);
}

/* Null when out of memory. */
static ScriptNode* try_insert(ScriptNodes* all, const char* name) {
  const size_t name_bytes = strlen(name) + 1;
  ScriptNode* node = malloc(sizeof *node + name_bytes);
  if (node == nullptr) return nullptr;
  node->name = memcpy(node + 1, name, name_bytes);
  if (tsearch(node, &all->nodes, compare_names) != nullptr) return node;
  free(node);
  return nullptr;
}

/* Negative `bytes` remove the node. */
static bool try_set(ScriptNodes* all, const char* name, lua_Integer bytes, lua_Integer objects) {
  const ScriptNode key = {.name = name};
  ScriptNode* const* found = tfind(&key, &all->nodes, compare_names);
  ScriptNode* node = found != nullptr ? *found : nullptr;
  if (bytes < 0) {
    tdelete(&key, &all->nodes, compare_names);
    free(node);
    return true;
  }
  if (node == nullptr) node = try_insert(all, name);
  if (node == nullptr) return false;
  node->bytes = bytes;
  node->objects = objects;
  return true;
}

/* -1 if it is absent. */
static lua_Integer optional_amount(lua_State* state, int argument) {
  if (lua_isnoneornil(state, argument)) return -1;
  const lua_Integer amount = luaL_checkinteger(state, argument);
  luaL_argcheck(state, amount >= 0, argument, "must not be negative");
  return amount;
}

static int set_node(lua_State* state) {
  const lua_Integer bytes = optional_amount(state, 2);
  const lua_Integer objects = optional_amount(state, 3);
  const char* name = lua_pushfstring(state, "vm/lua/%s", luaL_checkstring(state, 1));
  lua_rawgetp(state, LUA_REGISTRYINDEX, &kScriptNodesKey);
  ScriptNodes* all = lua_touserdata(state, -1);
  if (all == nullptr || all->heap == nullptr) return 0;
  if (all->provider == nullptr) all->provider = tally_provider_add(all->heap, "tally.node", provide_script_nodes, all);
  if (all->provider == nullptr) return luaL_error(state, "%s", tally_last_error());
  pthread_mutex_lock(&all->mutex);
  const bool is_set = try_set(all, name, bytes, objects);
  pthread_mutex_unlock(&all->mutex);
  return is_set ? 0 : luaL_error(state, "not enough memory");
}

static tally_detail detail_argument(lua_State* state, int argument) {
  static const char* const kLevels[] = {"background", "light", "detailed", nullptr};
  return luaL_checkoption(state, argument, "detailed", kLevels);
}

static int graph(lua_State* state) {
  static const char* const kFormats[] = {[TALLY_REPORT_TEXT] = "text", [TALLY_REPORT_JSON] = "json", nullptr};
  const tally_detail detail = detail_argument(state, 1);
  const tally_report_format format = luaL_checkoption(state, 2, "text", kFormats);
  return tally_impl_lua_give_text(state, tally_graph_report(heap_of(state), detail, format));
}

static int dump(lua_State* state) {
  const char* path = luaL_optstring(state, 1, nullptr);
  return answer(state, tally_graph_dump(heap_of(state), detail_argument(state, 2), path));
}

const luaL_Reg tally_impl_lua_graph_functions[] = {
    {"node", set_node}, {"graph", graph}, {"dump", dump}, {nullptr, nullptr}};
