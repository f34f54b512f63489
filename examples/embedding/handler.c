/* An out-of-memory handler that drops a cache, then raises the limit, then gives up. */
#include <setjmp.h>
#include <stdio.h>
#include <tally/tally.h>

typedef struct Block {
  tally_header header;
  struct Block* next;
  char bytes[16000];
} Block;

static jmp_buf on_error;
static Block *cache, *data;

static bool make_room(const tally_oom_info* info, void* unused) {
  (void)unused;
  if (cache != NULL) {
    puts("dropping the cache");
    cache = NULL;
    return true;
  }
  if (info->limit_bytes >= 4 << 20) longjmp(on_error, 1);
  puts("raising the limit");
  return tally_limit_set(info->heap, 4 << 20) == TALLY_OK;
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  tally_heap* heap;
  if (tally_options_set(options, "mem-limit", "2M") != TALLY_OK ||
      tally_options_parse(options, &argc, argv) != TALLY_OK || tally_heap_create(options, &heap) != TALLY_OK) {
    fprintf(stderr, "%s\n", tally_last_error());
    return 2;
  }
  tally_options_free(options);
  tally_oom_handler_set(heap, make_room, NULL);
  tally_type type = tally_type_register(heap, &(tally_type_info){.name = "block", .refs = TALLY_REF(Block, next)});
  tally_mutator* self = tally_attach(heap);
  tally_root roots[2];
  tally_root_push(self, &roots[0], &cache);
  tally_root_push(self, &roots[1], &data);

  tally_root_position mark = tally_root_mark(self);
  if (setjmp(on_error) == 0) {
    cache = tally_alloc(self, type, 500000);
    for (;;) {
      Block* block = tally_alloc(self, type, sizeof(Block));
      if (block == NULL) return 1;
      block->next = data;
      data = block;
    }
  }
  tally_root_rewind(self, mark);
  printf("out of memory at %d MiB\n", (int)(tally_limit_read(heap).bytes >> 20));
  tally_heap_destroy(heap);
}

/* Prints:
dropping the cache
raising the limit
out of memory at 4 MiB
*/
