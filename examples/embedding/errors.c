/* Running out of memory, and unwinding past scoped roots with longjmp. */
#include <setjmp.h>
#include <stdio.h>
#include <tally/tally.h>

typedef struct Block {
  tally_header header;
  struct Block* next;
  char bytes[8000];
} Block;

static tally_mutator* self;
static tally_type block_type;
static jmp_buf on_error;

static void hoard(void) {
  Block* blocks = NULL;
  tally_root root;
  tally_root_push(self, &root, &blocks);
  for (;;) {
    Block* block = tally_alloc(self, block_type, sizeof(Block));
    if (block == NULL) longjmp(on_error, 1);
    block->next = blocks; /* A new object needs no barrier. */
    blocks = block;
  }
}

static bool protected_call(void (*function)(void)) {
  tally_root_position mark = tally_root_mark(self);
  if (setjmp(on_error) != 0) {
    tally_root_rewind(self, mark);
    return false;
  }
  function();
  return true;
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  tally_heap* heap;
  if (tally_options_set(options, "mem-limit", "4M") != TALLY_OK ||
      tally_options_parse(options, &argc, argv) != TALLY_OK || tally_heap_create(options, &heap) != TALLY_OK) {
    fprintf(stderr, "%s\n", tally_last_error());
    return 2;
  }
  tally_options_free(options);
  block_type = tally_type_register(heap, &(tally_type_info){.name = "block", .refs = TALLY_REF(Block, next)});
  self = tally_attach(heap);

  if (!protected_call(hoard)) puts("caught: out of memory");
  if (tally_alloc(self, block_type, sizeof(Block)) != NULL) puts("allocating again");
  tally_heap_destroy(heap);
}

/* Prints:
caught: out of memory
allocating again
*/
