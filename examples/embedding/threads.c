/* Three mutators: handles pass objects between them, and one leaves the heap to wait. */
#include <pthread.h>
#include <stdio.h>
#include <tally/tally.h>

typedef struct Link {
  tally_header header;
  struct Link* next;
} Link;

static tally_heap* heap;
static tally_type link_type;

/* Gives a handle to a list of 100 links, or null. */
static void* work(void* unused) {
  (void)unused;
  tally_mutator* self = tally_attach(heap);
  if (self == NULL) return NULL;
  tally_handle* list = tally_handle_new(self, NULL);
  for (int i = 0; list != NULL && i < 100; i++) {
    Link* link = tally_alloc(self, link_type, sizeof(Link));
    if (link == NULL) break;
    link->next = tally_handle_get(list);
    tally_handle_set(self, list, link);
  }
  tally_detach(self);
  return list;
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  if (tally_options_parse(options, &argc, argv) != TALLY_OK || tally_heap_create(options, &heap) != TALLY_OK) {
    fprintf(stderr, "%s\n", tally_last_error());
    return 2;
  }
  tally_options_free(options);
  link_type = tally_type_register(heap, &(tally_type_info){.name = "link", .refs = TALLY_REF(Link, next)});
  tally_mutator* self = tally_attach(heap);

  pthread_t workers[2];
  for (int i = 0; i < 2; i++) {
    if (pthread_create(&workers[i], NULL, work, NULL) != 0) return 1;
  }
  for (int i = 0; i < 2; i++) {
    void* list;
    tally_leave(self); /* The workers may collect while this thread waits. */
    pthread_join(workers[i], &list);
    tally_enter(self);
    if (list == NULL) return 1;

    int length = 0;
    for (Link* link = tally_handle_get(list); link != NULL; link = link->next) length++;
    printf("worker %d made %d links\n", i, length);
    tally_handle_free(self, list);
  }
  printf("%d allocated\n", (int)tally_stats_read(heap).heap.allocated_objects);
  tally_heap_destroy(heap);
}

/* Prints:
worker 0 made 100 links
worker 1 made 100 links
200 allocated
*/
