#pragma once

#include <tally/tally.h>

#include <cstdint>
#include <mutex>
#include <vector>

#include "gc/fuzz/model.h"
#include "support/test_heap.h"

namespace tally::fuzz {

// What the fuzzer's threads share: a heap, its model, and roots through which objects pass between threads.
//
// A thread changes the heap and the model together, under `mutex`, and calls nothing that may collect meanwhile. So
// the two agree whenever the mutators are stopped.
struct World {
  World(const test::Flags& flags, const Encoding& chosen_encoding);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  const Encoding& encoding;
  test::OwnedHeap heap;
  std::mutex mutex;
  Model model;
  std::vector<Root*> handles;  // Each has a tally_handle only now and then.
  std::vector<Root*> globals;  // Visited by a root callback.
  std::vector<Root*> chains;   // Globals that hold long lists, linked through word 1.
};

// A tally_roots_fn for a std::vector<Root*>.
void visit_roots(tally_visitor* visitor, void* roots);

}  // namespace tally::fuzz
