/* A provider, which adds a subsystem's nodes to the memory graph. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

static bool provide_jit(tally_graph* graph, tally_detail detail, void* cache_bytes) {
  tally_node* cache = tally_node_add(graph, "vm/jit/cache");
  tally_node_size(cache, atomic_load((atomic_size_t*)cache_bytes));
  tally_node_part_of(cache, "tally/internal"); /* Tally counts these bytes too. */

  tally_node* log = tally_node_add(graph, "vm/jit/log"); /* And these, from plain malloc, it does not. */
  tally_node_size(log, 512);
  if (detail == TALLY_DETAIL_DETAILED) tally_node_text(log, "level", "debug");
  return true;
}

int main(void) {
  tally_heap* heap;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  atomic_size_t cache_bytes = 0;
  tally_provider* provider = tally_provider_add(heap, "jit", provide_jit, &cache_bytes);
  tally_pool* pool = tally_pool_open(heap, TALLY_SPACE_INTERNAL);
  if (provider == NULL || pool == NULL) return 1;
  void* cache = tally_pool_alloc(pool, 4096, 0);
  if (cache == NULL) return 1;
  cache_bytes = 4096;

  char* text = tally_graph_report(heap, TALLY_DETAIL_DETAILED, TALLY_REPORT_TEXT);
  if (text == NULL) return 1;
  for (char* line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
    if (strstr(line, "jit") || strstr(line, "log")) puts(line);
  }
  free(text);

  tally_graph_teardown(heap); /* The last report and dump show the VM as it is now. */
  tally_provider_remove(heap, provider);
  tally_pool_free(pool, cache, 4096);
  tally_heap_destroy(heap);
}

/* Prints:
  4.00 KiB         -                   vm:jit:cache
  4.50 KiB  4.50 KiB                 jit
  4.00 KiB  4.00 KiB                   cache  (owns tally/internal/vm:jit:cache)
     512 B     512 B                   log  (level debug)
*/
