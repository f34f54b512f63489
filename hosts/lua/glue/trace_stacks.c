/* Lua's frames, for traces. A walk runs inside Lua's allocator, so it pushes nothing and allocates nothing. */
#include <stdio.h>

#include "glue.h"

/* How a value and a frame begin in every release of Lua 5.4. The API cannot say where a frame is without working out
 * its line, nor whether the stack can be read at all, and `lua_getstack` takes time in proportion to the level. */
_Static_assert(LUA_VERSION_NUM == 504, "the layouts below are Lua 5.4's");
typedef struct __attribute__((may_alias)) Value {
  void* word;
  unsigned char tag;
} Value;
typedef struct __attribute__((may_alias)) Frame {
  const Value *function, *top;
  const struct Frame *caller, *callee; /* A thread's first frame is no call, and has no caller. */
  const void* instruction;             /* Of a Lua function. */
} Frame;
/* Likewise a thread, and what the threads of a state share. */
typedef struct __attribute__((may_alias)) Shared {
  const void *allocator, *allocator_data;
  size_t byte_counts[4];
  const void* string_table;
} Shared;
typedef struct __attribute__((may_alias)) Thread {
  const void* next_object;
  unsigned char tag, marks, status, allows_hooks;
  unsigned short frame_count;
  const Value* top;
  const Shared* shared;
  const Frame* running;
} Thread;

enum {
  kTagBits = 0x3F,
  kMostCoroutines = 256, /* Lua itself allows some 200 resumes inside each other. */
  kMostSearchedValues = 4,
  kInstructionsPerHook = 1000,
};

static _Thread_local bool is_walk_near;

static const tally_lua* glue_of(lua_State* state) {
  void* glue = nullptr;
  lua_getallocf(state, &glue);
  return glue;
}

static const Frame* top_frame(lua_State* state) {
  lua_Debug place;
  return lua_getstack(state, 0, &place) ? (const Frame*)place.i_ci : nullptr;
}

/* From 5.4.5 on, frames hold offsets in place of pointers while their stack is being reallocated. */
static bool can_read(const Frame* frame) { return (uintptr_t)frame->function > 2 * sizeof(Value) * LUAI_MAXSTACK; }

static bool runs_lua(const Frame* frame) { return (frame->function->tag & kTagBits) == LUA_TFUNCTION; }

/* The coroutine that the running C function has resumed: an argument of `coroutine.resume` or `close`, or the upvalue
 * of what `wrap` gives. One that is waiting for another is in the chain already. */
static lua_State* resumed_by(lua_State* const* chain, int length) {
  lua_State* state = chain[length - 1];
  const Frame* frame = top_frame(state);
  if (frame == nullptr || !can_read(frame) || runs_lua(frame)) return nullptr;
  for (int index = 0; index <= kMostSearchedValues && index <= lua_gettop(state); ++index) {
    lua_State* other = lua_tothread(state, index == 0 ? lua_upvalueindex(1) : index);
    if (other == nullptr || lua_status(other) != LUA_OK || top_frame(other) == nullptr) continue;
    int link = 0;
    while (link < length && chain[link] != other) ++link;
    if (link == length) return other;
  }
  return nullptr;
}

/* Fills in `root` and the coroutines that it has resumed, the running one last. Gives how many. */
static int find_chain(lua_State* root, lua_State** chain) {
  int length = 0;
  for (lua_State* next = root; next != nullptr && length < kMostCoroutines; next = resumed_by(chain, length)) {
    chain[length++] = next;
  }
  return length;
}

/* A table constructor does not save its place, so its line is stale unless a count hook is set. That slows Lua by up to
 * two fifths, so ours is set only when a walk is near, and takes itself away. A script's own hook is left alone. */
static void keep_lines(lua_State* state, lua_Debug* place) {
  (void)place;
  if (!is_walk_near || !tally_trace_is_running(glue_of(state)->impl_heap)) {
    lua_sethook(state, nullptr, 0, 0);
  }
}

static void start_keeping_lines(lua_State* state) {
  if (lua_gethook(state) == nullptr) lua_sethook(state, keep_lines, LUA_MASKCOUNT, kInstructionsPerHook);
}

static void expect_walk(bool is_near, void* root) {
  is_walk_near = is_near;
  lua_State* chain[kMostCoroutines];
  for (int link = find_chain(root, chain); link-- > 0;) {
    if (is_near) start_keeping_lines(chain[link]);
    if (!is_near && lua_gethook(chain[link]) == keep_lines) lua_sethook(chain[link], nullptr, 0, 0);
  }
}

static const char* file_of(const lua_Debug* place) {
  return place->source[0] == '@' || place->source[0] == '=' ? place->source + 1 : place->short_src;
}

/* A C function is shown at the line that called it. */
static void add_frame(tally_backtrace* stack, lua_State* state, const Frame* frame, uint64_t key) {
  lua_Debug place = {.i_ci = (struct CallInfo*)frame};
  lua_getinfo(state, "Sln", &place);
  char made_up[2 * LUA_IDSIZE];
  const char* name = place.name;
  if (!runs_lua(frame)) {
    snprintf(made_up, sizeof made_up, "%s [C]", name != nullptr ? name : "?");
    name = made_up;
    place.i_ci = (struct CallInfo*)frame->caller;
    if (runs_lua(frame->caller)) lua_getinfo(state, "Sl", &place);
  } else if (place.linedefined == 0) {
    name = "main chunk";
  } else if (name == nullptr) {
    snprintf(made_up, sizeof made_up, "function <%s:%d>", place.short_src, place.linedefined);
    name = made_up;
  }
  const uint32_t line = place.currentline > 0 ? (uint32_t)place.currentline : 0;
  tally_backtrace_add(stack, &(tally_frame){.function = name, .file = file_of(&place), .line = line, .key = key});
}

static uint64_t place_of(const Frame* frame) { return runs_lua(frame) ? (uintptr_t)frame->instruction : 1; }

/* C functions that no Lua function has called are the host's, and have neither name nor line. */
static bool is_under_lua(const Frame* frame) {
  while (frame != nullptr && !runs_lua(frame)) frame = frame->caller;
  return frame != nullptr;
}

/* A frame's name comes from its caller's instruction, so its key has both. Keys hold until new code may lie where old
 * code did, which only a callback that sees every allocation can know. */
static void add_frames(tally_backtrace* stack, lua_State* state) {
  const Frame* frame = top_frame(state);
  if (frame != nullptr && !can_read(frame)) {
    tally_backtrace_add(stack, &(tally_frame){.function = "resizing the stack", .file = "[C]"});
    return;
  }
  for (; frame != nullptr && frame->caller != nullptr && stack->room != 0; frame = frame->caller) {
    if (!runs_lua(frame) && !is_under_lua(frame)) break;
    const uint64_t key = stack->sees_all ? place_of(frame) + place_of(frame->caller) * 0x9E3779B97F4A7C15 : 0;
    if (key == 0 || !tally_backtrace_add_known(stack, key)) add_frame(stack, state, frame, key);
  }
}

static void walk(tally_backtrace* stack, void* root) {
  if (stack->type == glue_of(root)->impl_labels[kPrototype]) tally_backtrace_forget_keys(stack);
  lua_State* chain[kMostCoroutines];
  for (int link = find_chain(root, chain); link-- > 0;) {
    if (stack->sees_all) start_keeping_lines(chain[link]);
    add_frames(stack, chain[link]);
  }
}

bool tally_lua_trace_stacks(tally_lua* glue, lua_State* state) {
  const tally_backtrace_source source = {.walk = walk, .expect_walk = expect_walk, .data = state};
  return tally_trace_stacks_set(glue->impl_heap, state != nullptr ? &source : nullptr) == TALLY_OK;
}

void tally_impl_lua_forget_own_blocks(lua_State* state, tally_heap* heap) {
  lua_rawgeti(state, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  const Thread* main_thread = (const Thread*)lua_tothread(state, -1);
  lua_pop(state, 1);
  tally_trace_forget(heap, main_thread->shared->string_table);
  const Frame* first = main_thread->running;
  while (first->caller != nullptr) first = first->caller;
  tally_trace_forget(heap, first->function);
  for (const Frame* frame = first->callee; frame != nullptr; frame = frame->callee) tally_trace_forget(heap, frame);
}
