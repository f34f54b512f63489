/* Usage: sharing_vm [FLAGS] strong|weak CACHE_BYTES
 * A VM that maps 1,000 bytes which others map too, and has a cache of its own. Its graph has a mistake of each kind. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

static tally_node* add_sized(tally_graph* graph, const char* name, uint64_t bytes) {
  tally_node* node = tally_node_add(graph, name);
  tally_node_size(node, bytes);
  return node;
}

static bool provide(tally_graph* graph, tally_detail detail, void* data) {
  (void)detail;
  char** words = data;
  tally_node* segment = add_sized(graph, "global/segment", 1000);
  if (strcmp(words[1], "weak") == 0) tally_node_weak(segment);
  tally_node_owns(add_sized(graph, "vm/mapping", 1000), "global/segment", 0);

  tally_node* cache = add_sized(graph, "vm/jit/cache", strtoull(words[2], NULL, 10));
  tally_node_count(cache, "object_count", 3);
  tally_node_count(cache, "evictions", 0);
  tally_node_text(cache, "policy", "lru \x1b[31m\xff");

  add_sized(graph, "vm/jit/cache", 1);
  tally_node_owns(add_sized(graph, "wrong/hen", 8), "wrong/egg", 0);
  tally_node_owns(add_sized(graph, "wrong/egg", 8), "wrong/hen", 0);
  tally_node_owns(add_sized(graph, "wrong/lost", 8), "nowhere", 0);
  add_sized(graph, "wrong/small", 1);
  add_sized(graph, "wrong/small/large", 8);
  return true;
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  tally_heap* heap = NULL;
  if (tally_options_parse(options, &argc, argv) != TALLY_OK || argc != 3 ||
      tally_heap_create(options, &heap) != TALLY_OK || tally_provider_add(heap, "sharing", provide, argv) == NULL) {
    fprintf(stderr, "sharing_vm: %s\n", tally_last_error());
    return 1;
  }
  tally_options_free(options);
  tally_heap_destroy(heap);
  return 0;
}
