#include <lua.h>
#include <stddef.h>
#include <tally/lua.h>

#include "glue.h"

static const char* const kNames[TALLY_IMPL_LUA_KINDS] = {
    [kOther] = "other",           [LUA_TSTRING] = "string", [LUA_TTABLE] = "table", [LUA_TFUNCTION] = "function",
    [LUA_TUSERDATA] = "userdata", [LUA_TTHREAD] = "thread", [kUpvalue] = "upvalue", [kPrototype] = "prototype",
};

bool tally_lua_init(tally_lua* glue, tally_heap* heap) {
  *glue = (tally_lua){.impl_heap = heap, .impl_pool = tally_pool_open(heap, TALLY_SPACE_MANUAL)};
  if (glue->impl_pool == nullptr) return false;
  tally_trace_vm_collects(heap);
  for (int kind = 0; kind < TALLY_IMPL_LUA_KINDS; ++kind) {
    glue->impl_labels[kind] =
        kNames[kind] ? tally_type_register(heap, &(tally_type_info){.name = kNames[kind]}) : glue->impl_labels[kOther];
    if (glue->impl_labels[kind] == 0) return false;
  }
  return tally_provider_add(heap, "lua", tally_impl_lua_provide, nullptr) != nullptr;
}

void* tally_lua_alloc(void* glue, void* block, size_t old_size, size_t new_size) {
  const tally_lua* self = glue;
  if (new_size == 0) {
    tally_pool_free(self->impl_pool, block, old_size);
    return nullptr;
  }
  if (block != nullptr)
    return tally_pool_realloc(self->impl_pool, block, old_size, new_size, self->impl_labels[kOther]);
  const tally_type label = self->impl_labels[old_size < TALLY_IMPL_LUA_KINDS ? old_size : kOther];
  if (label == 0) unreachable();
  return tally_pool_alloc(self->impl_pool, new_size, label);
}
