/* Names for fields and roots in a heap snapshot. */
#include <stdio.h>
#include <string.h>
#include <tally/tally.h>

typedef struct Link {
  tally_header header;
  struct Link* next;
} Link;

static void name_field(const void* object, size_t offset, const void* target, tally_name* name, void* data) {
  (void)object, (void)target, (void)data;
  if (offset == offsetof(Link, next)) tally_name_add(name, "next", strlen("next"));
}

static void name_root(const void* slot, const void* target, tally_name* name, void* queue) {
  (void)target;
  if (slot == queue) tally_name_add(name, "queue", strlen("queue"));
}

static bool count_bytes(const char* bytes, size_t size, void* total) {
  (void)bytes;
  *(size_t*)total += size;
  return true;
}

int main(void) {
  tally_heap* heap;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  tally_type link = tally_type_register(heap, &(tally_type_info){.name = "link", .refs = TALLY_REF(Link, next)});
  tally_mutator* self = tally_attach(heap);
  Link* queue = NULL;
  tally_root root;
  tally_root_push(self, &root, &queue);
  tally_snapshot_names_set(heap, &(tally_snapshot_names){.field = name_field, .root = name_root, .data = &queue});

  for (int i = 0; i < 100; i++) {
    Link* first = tally_alloc(self, link, sizeof(Link));
    if (first == NULL) return 1;
    first->next = queue;
    queue = first;
  }
  size_t size = 0;
  if (tally_snapshot_stream(self, count_bytes, &size, 0) != TALLY_OK) return 1;
  printf("about %zu kB\n", (size + 500) / 1000);

  tally_snapshot_finish(self); /* For --mem-snapshot, before the roots go. */
  tally_root_pop(self, &root);
  tally_heap_destroy(heap);
}

/* Prints:
about 4 kB
*/
