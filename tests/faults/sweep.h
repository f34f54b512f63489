// Runs a scenario again and again, refusing its first call of the C library, then its second, and so on to its end.
#pragma once

#include <tally/tally.h>

#include <initializer_list>
#include <string>

#include "faults/refusals.h"

namespace tally::test {

// It runs on a new thread in a child process, sets itself up, and calls `begin_refusals`. From then on its own
// allocations need a Truce. It fails by `check`.
using Scenario = void (*)();

// Each call is refused alone, then with all later calls, then with the later ones of its kind. No run may leak a block,
// a mapping, a descriptor or a thread. The scenario must make a call of each `expected` kind.
void sweep(Scenario scenario, std::initializer_list<Call> expected);

// Gives every run a process in which Tally has not run yet. What is made once for each process is no leak.
void sweep_first_use(Scenario scenario, std::initializer_list<Call> expected);

// For scenarios.

[[nodiscard]] bool has_refused();

// Passes a result on. A failure must follow a refusal, and come with a new message that names the cause.
bool succeeded(bool result);
inline bool succeeded(tally_status status) { return succeeded(status == TALLY_OK); }
template <class Pointee>
Pointee* given(Pointee* result) {
  succeeded(result != nullptr);
  return result;
}

// A path in a folder that is empty when the run begins.
[[nodiscard]] std::string scratch_path(const std::string& name);
[[nodiscard]] std::size_t scratch_file_count();

// Whether this run has written that to stderr.
[[nodiscard]] bool has_warned(const char* words);

}  // namespace tally::test
