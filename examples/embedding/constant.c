/* A reference in generated code, which follows its object. */
#include <stdio.h>
#include <string.h>
#include <tally/tally.h>

typedef struct Number {
  tally_header header;
  long value;
} Number;

int main(void) {
  tally_heap* heap;
  if (tally_heap_create(NULL, &heap) != TALLY_OK) return 1;
  tally_type type = tally_type_register(heap, &(tally_type_info){.name = "number"});
  tally_mutator* self = tally_attach(heap);

  Number* constant = tally_alloc(self, type, sizeof(Number));
  constant->value = 42;
  const size_t offset = 2; /* As after the opcode of x86-64's `mov rax, imm64`. */
  tally_code* code = tally_code_alloc(heap, 16);
  tally_code_write(code, offset, &constant, sizeof constant);
  tally_code_publish(code);
  if (tally_code_track(self, code, &(tally_code_refs){.refs = &offset, .ref_count = 1}) != TALLY_OK) return 1;

  tally_collect(self, TALLY_COLLECT_COMPACT);
  memcpy(&constant, (const char*)tally_code_address(code) + offset, sizeof constant);
  printf("the code still holds %ld\n", constant->value);
  tally_heap_destroy(heap);
}

/* Prints:
the code still holds 42
*/
