/* Conservative roots: a program written for Boehm's collector, with no rooting code. */
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>

typedef struct Tree {
  tally_header header;
  struct Tree *left, *right;
  long key;
} Tree;

static tally_mutator* self; /* One for each thread. */
static tally_type tree_type;
static Tree* root; /* A global, with no root. */

static Tree* new_tree(long key) {
  Tree* tree = tally_alloc(self, tree_type, sizeof(Tree)); /* Was GC_MALLOC(sizeof(Tree)). */
  if (tree == NULL) exit(1);
  tree->key = key;
  return tree;
}

static Tree* insert(Tree* tree, long key) {
  if (tree == NULL) return new_tree(key);
  Tree** side = key < tree->key ? &tree->left : &tree->right; /* An interior pointer, live across an allocation. */
  tally_store(self, tree, side, insert(*side, key));          /* Was *side = insert(*side, key). */
  return tree;
}

static long sum(const Tree* tree) { return tree == NULL ? 0 : tree->key + sum(tree->left) + sum(tree->right); }

int main(void) {
  tally_heap* heap; /* These lines were GC_INIT(). */
  if (tally_heap_create(NULL, &heap) != TALLY_OK ||
      tally_scan_conservatively(heap, TALLY_SCAN_THREADS | TALLY_SCAN_STATICS) != TALLY_OK) {
    return 1;
  }
  tree_type = tally_type_register(
      heap, &(tally_type_info){.name = "tree", .refs = TALLY_REF(Tree, left) | TALLY_REF(Tree, right)});
  self = tally_attach(heap);

  for (long i = 1; i <= 500; i++) root = insert(root, i * 37 % 501);
  tally_collect(self, TALLY_COLLECT_COMPACT);
  printf("%ld\n", sum(root));
  tally_heap_destroy(heap);
}

/* Prints:
125250
*/
