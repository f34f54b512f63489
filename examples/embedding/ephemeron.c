/* An ephemeron, whose value lives only as long as its key. */
#include <stdio.h>
#include <tally/tally.h>

typedef struct Box {
  tally_header header;
  struct Box* inside;
} Box;
typedef struct Entry {
  tally_header header;
  tally_weak_link link;
  Box *key, *value;
} Entry;

int main(void) {
  tally_heap* heap;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  tally_type box = tally_type_register(heap, &(tally_type_info){.name = "box", .refs = TALLY_REF(Box, inside)});
  tally_type entry_type =
      tally_type_register(heap, &(tally_type_info){.name = "entry",
                                                   .refs = TALLY_REF(Entry, key) | TALLY_REF(Entry, value),
                                                   .weak = TALLY_REF(Entry, key),
                                                   .dependents = TALLY_REF(Entry, value)});
  tally_mutator* self = tally_attach(heap);

  Box* key = NULL;
  Entry* entry = NULL;
  tally_root roots[2];
  tally_root_push(self, &roots[0], &key);
  tally_root_push(self, &roots[1], &entry);
  key = tally_alloc(self, box, sizeof(Box));
  entry = tally_alloc(self, entry_type, sizeof(Entry));
  entry->key = key;
  TALLY_STORE(self, entry, value, tally_alloc(self, box, sizeof(Box)));
  TALLY_STORE(self, entry->value, inside, key); /* The value refers to its own key. */

  tally_collect(self, TALLY_COLLECT_FULL);
  printf("while the key is rooted: %s\n", entry->value ? "kept" : "cleared");
  key = NULL;
  tally_collect(self, TALLY_COLLECT_FULL);
  printf("afterwards: %s\n", entry->value ? "kept" : "cleared");
  tally_heap_destroy(heap);
}

/* Prints:
while the key is rooted: kept
afterwards: cleared
*/
