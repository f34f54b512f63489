#pragma once

#include <cstdint>

#include "gc/config.h"
#include "gc/outcome.h"

namespace tally {

// Picks between copying the survivors of young collections and leaving them in place. Survival rates do not tell the
// two apart. Copying wins when survivors are scattered, which would leave the mutator short holes and poor locality,
// or when many hang from old objects.
class NurseryPolicy {
 public:
  explicit NurseryPolicy(NurseryMode mode) noexcept : mode_(mode), copying_(mode == NurseryMode::kCopying) {}

  [[nodiscard]] bool copying() const noexcept { return copying_; }
  // Measuring rows costs a walk when copying, so it is done only now and then.
  [[nodiscard]] bool wants_sample() const noexcept;
  void record(const Outcome& outcome) noexcept;

 private:
  NurseryMode mode_;
  bool copying_;
  std::uint64_t copied_since_sample_ = 0;
  int dissent_ = 0;  // Samples in a row that spoke for the other mode.
};

}  // namespace tally
