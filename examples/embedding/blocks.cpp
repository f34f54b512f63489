// Blocks that are freed by hand, from C and as a std::pmr resource.
#include <cstdio>
#include <tally/tally.hpp>
#include <vector>

int main() {
  tally::Heap heap;
  tally_pool* pool = tally_pool_open(heap.get(), TALLY_SPACE_INTERNAL);
  if (pool == nullptr) return 1;

  const tally_type_info info = {.name = "symbol table"};
  const tally_type label = tally_type_register(heap.get(), &info);
  void* block = tally_pool_alloc(pool, 100, label);  // inline; null at the limit

  tally::Pool resource(heap.get(), TALLY_SPACE_INTERNAL, label);
  std::pmr::vector<int> numbers(50, &resource);
  std::printf("%d bytes\n", static_cast<int>(heap.stats(TALLY_SPACE_INTERNAL).footprint_bytes));

  tally_pool_free(pool, block, 100);  // with its size
}

/* Prints:
300 bytes
*/
