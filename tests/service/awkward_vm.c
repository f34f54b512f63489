/* A VM in C whose names are as awkward as can be. It prints its metrics, and exits without destroying its heap. */
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>

static const char* const kNames[] = {"plain",       "plain",       "\"quoted\"", "two\nlines", "back\\slash\\",
                                     "bad\xff\xc3", "\x1b[2J\r\t", "a=b,c} 1 #", "caf\xc3\xa9"};

static void require(bool holds) {
  if (holds) return;
  fprintf(stderr, "awkward_vm failed; the last error is: %s\n", tally_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  tally_heap* heap = NULL;
  require(tally_options_parse(options, &argc, argv) == TALLY_OK && tally_heap_create(options, &heap) == TALLY_OK);
  tally_options_free(options);
  tally_mutator* self = tally_attach(heap);
  tally_pool* pool = tally_pool_open(heap, TALLY_SPACE_MANUAL);
  require(self != NULL && pool != NULL);

  const size_t count = sizeof kNames / sizeof *kNames;
  const tally_stats before = tally_stats_read(heap);
  for (size_t i = 0; i < count; i++) {
    const tally_type type = tally_type_register(heap, &(tally_type_info){.name = kNames[i]});
    require(type != 0 && tally_handle_new(self, tally_alloc(self, type, 32)) != NULL);
    tally_pool_free(pool, tally_pool_alloc(pool, 48, type), 48);
    tally_gauge* gauge = tally_gauge_register(heap, kNames[i], kNames[i]);
    require(gauge != NULL);
    tally_gauge_add(gauge, -1);
  }
  tally_collect(self, TALLY_COLLECT_FULL);
  const tally_stats after = tally_stats_read(heap);
  require(tally_stats_diff(&before, &after).spaces[TALLY_SPACE_OBJECT].allocated_objects == count);

  char* text = tally_prometheus(heap, "a \"vm\"\n\xff");
  require(text != NULL);
  fputs(text, stdout);
  free(text);
  exit(0);
}
