/* A small NaN-boxed stack machine that raises its errors with longjmp. It exits with 0 if every program gives the
 * right result and the books balance. Any argument after the flags leaves out the long programs. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

/* A value is a double, nil, or a pair's address under the prefix 0xFFFC. */
typedef uint64_t Value;
#define PREFIX_MASK (0xFFFFull << 48)
#define PAIR_PREFIX (0xFFFCull << 48)
#define NIL (0xFFFDull << 48)

typedef struct Pair {
  tally_header header;
  Value first, rest;
} Pair;

typedef struct Handler {
  jmp_buf landing;
} Handler;

typedef struct Vm {
  tally_mutator* self;
  tally_type pair_type;
  Value stack[32];
  size_t depth;
  Handler* handler;
  Value error; /* A pair of the error's code and what caused it. */
  uint64_t pairs_made;
} Vm;

enum { NOT_A_PAIR = 1, OUT_OF_MEMORY = 2 };

static Value from_number(double number) {
  Value value = 0;
  memcpy(&value, &number, sizeof value);
  return value;
}

static double to_number(Value value) {
  double number = 0;
  memcpy(&number, &value, sizeof number);
  return number;
}

static void visit_vm(tally_visitor* visitor, void* data) {
  Vm* vm = data;
  tally_visit_values(visitor, vm->stack, vm->depth);
  tally_visit_value(visitor, &vm->error);
}

/* Nil at the limit. */
static Value try_cons(Vm* vm, Value first, Value rest) {
  tally_root first_root, rest_root;
  tally_root_push_value(vm->self, &first_root, &first);
  tally_root_push_value(vm->self, &rest_root, &rest);
  Pair* pair = tally_alloc_uninit(vm->self, vm->pair_type, sizeof(Pair));
  tally_root_pop(vm->self, &rest_root);
  tally_root_pop(vm->self, &first_root);
  if (pair == NULL) return NIL;
  pair->first = first;
  pair->rest = rest;
  vm->pairs_made++;
  return PAIR_PREFIX | (uintptr_t)pair;
}

static _Noreturn void raise_error(Vm* vm, int code, Value cause) {
  if (code == OUT_OF_MEMORY) tally_open_reserve(tally_heap_of(vm->self));
  vm->error = try_cons(vm, from_number(code), cause);
  longjmp(vm->handler->landing, 1);
}

static Value cons(Vm* vm, Value first, Value rest) {
  Value pair = try_cons(vm, first, rest);
  if (pair == NIL) raise_error(vm, OUT_OF_MEMORY, NIL);
  return pair;
}

static Pair* to_pair(Vm* vm, Value value) {
  if ((value & PREFIX_MASK) != PAIR_PREFIX) raise_error(vm, NOT_A_PAIR, value);
  return (Pair*)(uintptr_t)(value & ~PREFIX_MASK);
}

/* Recursive, so that an error abandons many frames with their roots still pushed. */
static Value doubled(Vm* vm, Value list) {
  if (list == NIL) return NIL;
  tally_root root;
  tally_root_push_value(vm->self, &root, &list);
  Value rest = doubled(vm, to_pair(vm, list)->rest);
  Value result = cons(vm, from_number(2 * to_number(to_pair(vm, list)->first)), rest);
  tally_root_pop(vm->self, &root);
  return result;
}

static double sum(Vm* vm, Value list) {
  double total = 0;
  for (; list != NIL; list = to_pair(vm, list)->rest) total += to_number(to_pair(vm, list)->first);
  return total;
}

static void push(Vm* vm, Value value) { vm->stack[vm->depth++] = value; }

/* Puts `count`, ..., 2, 1 in front of the list on top of the stack. */
static void prepend_range(Vm* vm, double count) {
  Value* top = &vm->stack[vm->depth - 1];
  for (long i = 1; i <= (long)count; i++) *top = cons(vm, from_number((double)i), *top);
}

/* Splices a new pair in after the first of the list on top of the stack: an old object gains a young one. */
static void insert_second(Vm* vm, double number) {
  Value* top = &vm->stack[vm->depth - 1];
  TALLY_STORE_VALUE(vm->self, to_pair(vm, *top), rest, cons(vm, from_number(number), to_pair(vm, *top)->rest));
}

/* A number is pushed; `n` pushes nil; `r` and `i` pop a number for prepend_range and insert_second; `d` doubles a
 * list and `s` sums it; `g` collects. */
static void interpret(Vm* vm, const char* code) {
  for (char* end = NULL; *code != '\0'; code = end == code ? code + 1 : end) {
    double number = strtod(code, &end);
    if (end != code) push(vm, from_number(number));
    if (*code == 'n') push(vm, NIL);
    if (*code == 'r') prepend_range(vm, to_number(vm->stack[--vm->depth]));
    if (*code == 'i') insert_second(vm, to_number(vm->stack[--vm->depth]));
    if (*code == 'd') vm->stack[vm->depth - 1] = doubled(vm, vm->stack[vm->depth - 1]);
    if (*code == 's') vm->stack[vm->depth - 1] = from_number(sum(vm, vm->stack[vm->depth - 1]));
    if (*code == 'g') tally_collect(vm->self, TALLY_COLLECT_YOUNG);
  }
}

/* The program's result, or minus the code of its error. */
static double evaluate(Vm* vm, const char* code) {
  Handler handler;
  vm->handler = &handler;
  const tally_root_position roots = tally_root_mark(vm->self);
  if (setjmp(handler.landing) == 0) {
    interpret(vm, code);
  } else {
    tally_root_rewind(vm->self, roots);
    vm->depth = 0;
    tally_collect(vm->self, TALLY_COLLECT_FULL);
    push(vm, from_number(-to_number(to_pair(vm, vm->error)->first)));
  }
  vm->handler = NULL;
  return to_number(vm->stack[--vm->depth]);
}

static int count_wrong_results(Vm* vm, bool short_only) {
  static const struct {
    const char* code;
    double result;
    bool is_long;
  } kPrograms[] = {
      {"n 100 r s", 5050, false},
      {"n 300 r d d s", 4 * 45150, false},
      {"n 10 r g 0.5 i g 0.25 i g d s", 111.5, false},
      {"7 200 r d", -NOT_A_PAIR, false},
      {"n 1e9 r", -OUT_OF_MEMORY, true},
      {"n 20000 r s", 200010000, true},
  };
  int wrong = 0;
  for (int round = 0; round < 3; round++) {
    for (size_t i = 0; i < sizeof kPrograms / sizeof kPrograms[0]; i++) {
      if (short_only && kPrograms[i].is_long) continue;
      double result = evaluate(vm, kPrograms[i].code);
      if (result == kPrograms[i].result) continue;
      fprintf(stderr, "\"%s\" gave %g, not %g\n", kPrograms[i].code, result, kPrograms[i].result);
      wrong++;
    }
  }
  return wrong;
}

int main(int argc, char** argv) {
  tally_options* options = tally_options_new();
  tally_heap* heap = NULL;
  if (tally_options_set(options, "mem-limit", "2M") != TALLY_OK ||
      tally_options_parse(options, &argc, argv) != TALLY_OK || tally_heap_create(options, &heap) != TALLY_OK ||
      tally_encoding_set(heap, &(tally_encoding){.test_mask = PREFIX_MASK, .test_bits = PAIR_PREFIX}) != TALLY_OK) {
    fprintf(stderr, "%s\n", tally_last_error());
    return 2;
  }
  tally_options_free(options);

  Vm vm = {.error = NIL};
  vm.pair_type = tally_type_register(
      heap, &(tally_type_info){.name = "pair", .values = TALLY_REF(Pair, first) | TALLY_REF(Pair, rest)});
  vm.self = tally_attach(heap);
  tally_stack_roots_set(vm.self, visit_vm, &vm);
  int wrong = count_wrong_results(&vm, argc > 1);

  tally_collect(vm.self, TALLY_COLLECT_FULL);
  tally_space_stats books = tally_space_stats_read(heap, TALLY_SPACE_OBJECT);
  if (books.allocated_objects != vm.pairs_made || books.footprint_bytes != sizeof(Pair)) {
    fprintf(stderr, "the books should show every pair made, and only the last error left\n");
    wrong++;
  }
  tally_heap_destroy(heap);
  return wrong == 0 ? 0 : 1;
}
