/* The guest's frames and an owner in an allocation trace. */
#include <stdio.h>
#include <tally/tally.h>

typedef struct Call {
  const struct Call* caller;
  const char* function;
  uint32_t line;
} Call;

static const Call* running;

static void walk(tally_backtrace* stack, void* file) {
  for (const Call* call = running; call != NULL; call = call->caller) {
    if (!tally_backtrace_add(stack, &(tally_frame){.function = call->function, .file = file, .line = call->line}))
      break;
  }
}

int main(void) {
  tally_options* options = tally_options_new();
  tally_heap* heap;
  if (tally_options_set(options, "mem-trace-sample", "0") != TALLY_OK ||
      tally_heap_create(options, &heap) != TALLY_OK ||
      tally_trace_stacks_set(heap, &(tally_backtrace_source){.walk = walk, .data = "app.vm"}) != TALLY_OK ||
      tally_trace_start(heap, "/dev/null", NULL) != TALLY_OK) {
    fprintf(stderr, "%s\n", tally_last_error());
    return 1;
  }
  tally_options_free(options);
  tally_type text = tally_type_register(heap, &(tally_type_info){.name = "text"});
  tally_mutator* self = tally_attach(heap);

  const Call outer = {NULL, "main", 3}, inner = {&outer, "greet", 12};
  running = &inner;
  size_t depth = tally_trace_owner_push(heap, "greetings");
  char* object = tally_alloc(self, text, 64);
  tally_trace_owner_pop(heap, depth);

  tally_block_info block;
  if (!tally_trace_find(heap, object + 40, &block)) return 1;
  printf("%s from %s at %s:%u, for %s\n", block.type, block.function, block.file, block.line, block.owner);
  tally_heap_destroy(heap);
}

/* Prints:
text from greet at app.vm:12, for greetings
*/
