#pragma once

#include <tally/guest.h>

#include <cstdint>

#include "base/fork_gate.h"
#include "gc/mutator.h"

namespace tally {

// A heap's out-of-memory handler.
class OomHandler {
 public:
  // Of one allocation.
  struct Attempts {
    std::uint32_t count = 0, futile = 0;
    std::uint64_t most_room = 0;
  };

  void set(Callback<tally_oom_fn> handler) noexcept;

  // Says whether to try the allocation again. The handler may unwind through this, so no caller may be `noexcept`, hold
  // a lock, or need a destructor to run.
  [[nodiscard]] bool ask(MutatorState& self, tally_type type, std::size_t bytes, Attempts& attempts);

 private:
  [[nodiscard]] Callback<tally_oom_fn> get() noexcept;

  Mutex mutex_;
  Callback<tally_oom_fn> handler_;
};

}  // namespace tally
