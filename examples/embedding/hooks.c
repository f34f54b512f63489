/* The VM's own trigger, and a listener. */
#include <stdio.h>
#include <tally/tally.h>

static tally_collect_kind after_each_megabyte(const tally_trigger_info* info, void* data) {
  (void)data;
  return info->footprint_bytes > info->footprint_after_bytes + 1000000 ? TALLY_COLLECT_FULL : TALLY_COLLECT_NONE;
}

static void add_up_freed(const tally_gc_event* event, void* total) {
  if (event->event == TALLY_EVENT_COLLECTION_END) *(uint64_t*)total += event->freed_bytes;
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  tally_heap* heap;
  uint64_t freed = 0;
  if (tally_options_parse(options, &argc, argv) != TALLY_OK || tally_heap_create(options, &heap) != TALLY_OK ||
      tally_listener_add(heap, add_up_freed, &freed) != TALLY_OK) {
    fprintf(stderr, "%s\n", tally_last_error());
    return 2;
  }
  tally_options_free(options);
  tally_trigger_set(heap, after_each_megabyte, NULL);
  tally_type bytes = tally_type_register(heap, &(tally_type_info){.name = "bytes"});
  tally_mutator* self = tally_attach(heap);

  for (int i = 0; i < 500; i++) {
    if (tally_alloc(self, bytes, 8000) == NULL) return 1;
  }
  tally_collect(self, TALLY_COLLECT_FULL);

  printf("freed %llu bytes\n", (unsigned long long)freed);
  printf("peak under 2 MB: %s\n", tally_stats_read(heap).heap.peak_bytes < 2000000 ? "yes" : "no");
  tally_heap_destroy(heap);
}

/* Prints:
freed 4000000 bytes
peak under 2 MB: yes
*/
