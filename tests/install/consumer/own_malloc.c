/* Exits with status 0 if Tally loads mimalloc only when asked to, and then leaves the host's allocator alone.
 * It is compiled both as C and as C++. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

enum { kBytes = 60000 }; /* Too large for glibc's thread cache, and too small for a mapping of its own. */

static void expect(bool holds, const char* claim) {
  if (holds) return;
  fprintf(stderr, "not true: %s\n", claim);
  exit(1);
}

static int is_mimalloc(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size, (void)data;
  return strstr(library->dlpi_name, "mimalloc") != NULL;
}

static void expect_from_glibc(void* (*volatile allocate)(size_t), const char* claim) {
  const size_t before = mallinfo2().uordblks;
  static void* kept;
  kept = allocate != NULL ? allocate(kBytes) : NULL;
  expect(kept != NULL && mallinfo2().uordblks >= before + kBytes, claim);
}

int main(void) {
  tally_heap* heap = NULL;
  expect(tally_heap_create(NULL, &heap) == TALLY_OK, "a heap is created");
  free(tally_report(heap, TALLY_REPORT_JSON));
  expect(!dl_iterate_phdr(is_mimalloc, NULL), "mimalloc is not loaded before it is needed");

  tally_pool* pool = tally_pool_open(heap, TALLY_SPACE_MANUAL);
  expect(pool != NULL, tally_last_error());
  expect(dl_iterate_phdr(is_mimalloc, NULL), "mimalloc is loaded");
  for (int i = 0; i < 2; ++i) tally_pool_free(pool, tally_pool_alloc(pool, 24, 0), 24);
  const size_t before = mallinfo2().uordblks;
  void* block = tally_pool_alloc(pool, kBytes, 0);
  expect(block != NULL && mallinfo2().uordblks == before, "the pool's blocks are not glibc's");
  tally_pool_free(pool, block, kBytes);
  expect(tally_space_stats_read(heap, TALLY_SPACE_MANUAL).freed_bytes == 48 + kBytes, "the blocks are counted");

  expect_from_glibc(malloc, "malloc is glibc's");
#ifdef __cplusplus
  expect_from_glibc(operator new, "operator new uses glibc's malloc");
#endif
  /* What a plug-in that is loaded from now on would bind to. */
  expect_from_glibc((void* (*)(size_t))dlsym(RTLD_DEFAULT, "malloc"), "a plug-in's malloc is glibc's");
  expect_from_glibc((void* (*)(size_t))dlsym(RTLD_DEFAULT, "_Znwm"), "a plug-in's operator new uses glibc's malloc");
  tally_heap_destroy(heap);
  return 0;
}
