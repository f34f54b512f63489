/* Exits with status 0 if a collection keeps the rooted one of two objects. */
#include <tally/tally.h>

int main(void) {
  tally_heap* heap = NULL;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  tally_type blob = tally_type_register(heap, &(tally_type_info){.name = "blob"});
  tally_mutator* self = tally_attach(heap);
  if (blob == 0 || self == NULL) return 1;

  tally_handle* kept = tally_handle_new(self, tally_alloc(self, blob, 40));
  if (kept == NULL || tally_alloc(self, blob, 64) == NULL) return 1;
  tally_collect(self, TALLY_COLLECT_FULL);
  tally_space_stats objects = tally_space_stats_read(heap, TALLY_SPACE_OBJECT);

  tally_heap_destroy(heap);
  return objects.footprint_bytes == 40 && objects.freed_bytes == 64 ? 0 : 1;
}
