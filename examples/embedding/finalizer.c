/* Finalizers, at a place that the VM picks and at its end. */
#include <stdio.h>
#include <tally/tally.h>

typedef struct File {
  tally_header header;
  long descriptor;
} File;

static void close_file(tally_mutator* self, void* object, void* data) {
  (void)self, (void)data;
  printf("closing %ld\n", ((File*)object)->descriptor);
}

static File* open_file(tally_mutator* self, tally_type type, long descriptor) {
  File* file = tally_alloc(self, type, sizeof(File));
  if (file == NULL || tally_finalizer_add(self, file, close_file, NULL) == NULL) return NULL;
  file->descriptor = descriptor;
  return file;
}

int main(void) {
  tally_heap* heap;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  tally_type type = tally_type_register(heap, &(tally_type_info){.name = "file"});
  tally_mutator* self = tally_attach(heap);

  tally_handle_new(self, open_file(self, type, 3));
  open_file(self, type, 4);
  tally_collect(self, TALLY_COLLECT_FULL);
  printf("%zu queued\n", tally_finalizers_pending(heap));
  tally_finalizers_run(self, SIZE_MAX);

  puts("shutting down");
  tally_finalizers_drain(self); /* The reachable ones too. */
  tally_heap_destroy(heap);
}

/* Prints:
1 queued
closing 4
shutting down
closing 3
*/
