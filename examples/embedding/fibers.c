/* Fibers on ucontext, which are collected once they are abandoned. */
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>
#include <ucontext.h>

enum { kStackBytes = 256 * 1024 };
typedef struct Native {
  ucontext_t context;
  char memory[kStackBytes];
} Native;
typedef struct Fiber {
  tally_header header;
  tally_stack* stack;
  Native* native;
} Fiber;

static tally_mutator* self;
static ucontext_t scheduler;
static Fiber* starting;
static int released;

static void jump_in(void* native) { swapcontext(&scheduler, &((Native*)native)->context); }
static void jump_out(void* native) { swapcontext(&((Native*)native)->context, &scheduler); }
static void release(void* native) { free(native), released++; }

static void body(void) {
  Fiber* me = starting;
  tally_root root;
  tally_root_push(self, &root, &me); /* This root is the fiber's, not the thread's. */
  for (;;) tally_stack_switch(self, NULL, jump_out, me->native);
}

static Fiber* spawn(tally_type type) {
  Fiber* fiber = tally_alloc(self, type, sizeof(Fiber));
  Native* native = fiber->native = malloc(sizeof(Native));
  tally_external_tie(self, fiber, sizeof(Native), release, native);
  fiber->stack = tally_stack_new(self, &(tally_stack_info){.owner = fiber});
  getcontext(&native->context);
  native->context.uc_stack = (stack_t){.ss_sp = native->memory, .ss_size = kStackBytes};
  makecontext(&native->context, body, 0);
  starting = fiber;
  tally_stack_switch(self, fiber->stack, jump_in, native);
  return fiber; /* Nothing collected while it ran. */
}

int main(void) {
  tally_heap* heap;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  tally_type type = tally_type_register(heap, &(tally_type_info){.name = "fiber"});
  self = tally_attach(heap);
  tally_handle_new(self, spawn(type));
  for (int i = 0; i < 99; i++) spawn(type);
  tally_collect(self, TALLY_COLLECT_FULL);
  printf("%d of 100 fibers were collected\n", released);
  tally_heap_destroy(heap);
}

/* Prints:
99 of 100 fibers were collected
*/
