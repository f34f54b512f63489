// What Tally's allocation traces and heap snapshots need of the VM.
#pragma once

#include <tally/trace.h>

#include <tally/snapshot.hpp>

namespace scheme {

struct Machine;

// In its lifetime, traces show the machine's frames, and snapshots have its names.
class TracedMachine {
 public:
  explicit TracedMachine(Machine& machine);
  // Shows what the program still holds to --mem-snapshot and to a running trace. No Scheme runs afterwards.
  ~TracedMachine();
  TracedMachine(const TracedMachine&) = delete;
  TracedMachine& operator=(const TracedMachine&) = delete;

 private:
  Machine& machine_;
  tally::SnapshotNames names_;
};

}  // namespace scheme
