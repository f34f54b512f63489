#include "spaces/heap_on.h"

#include "api/heap.h"

namespace tally::test {

OwnedHeap make_heap_on(Os& os) {
  tally_heap* heap = nullptr;
  require(create_heap(*make_options(), os, &heap) == TALLY_OK);
  return {heap, tally_heap_destroy};
}

}  // namespace tally::test
