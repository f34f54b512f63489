// What the VM adds to Tally's memory graph.
#pragma once

#include <tally/graph.h>

namespace scheme {

struct Machine;

// In its lifetime, the graph has the machine's tables and stack under `vm/`.
class GraphedMachine {
 public:
  explicit GraphedMachine(Machine& machine);
  // The last dump and report show the machine as it is now.
  ~GraphedMachine();
  GraphedMachine(const GraphedMachine&) = delete;
  GraphedMachine& operator=(const GraphedMachine&) = delete;

 private:
  tally_heap* heap_;
  tally_provider* provider_;
};

}  // namespace scheme
