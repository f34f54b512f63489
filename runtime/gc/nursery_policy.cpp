#include "gc/nursery_policy.h"

#include "base/address.h"

namespace tally {
namespace {

constexpr std::uint64_t kShortRunBytes = 2 * kKiB;
constexpr std::uint64_t kCopiedBytesPerSample = 1 * kMiB;
constexpr int kSamplesToSwitch = 2;

}  // namespace

bool NurseryPolicy::wants_sample() const noexcept {
  return mode_ == NurseryMode::kAuto && (dissent_ != 0 || copied_since_sample_ >= kCopiedBytesPerSample);
}

void NurseryPolicy::record(const Outcome& outcome) noexcept {
  if (mode_ != NurseryMode::kAuto || outcome.full) return;
  copied_since_sample_ += outcome.promoted_bytes;
  if (outcome.promoted_run_bytes == 0) return;
  copied_since_sample_ = 0;
  const bool should_copy = outcome.promoted_run_bytes < kShortRunBytes || outcome.barrier_was_busy();
  dissent_ = should_copy == copying_ ? 0 : dissent_ + 1;
  if (dissent_ < kSamplesToSwitch) return;
  copying_ = should_copy;
  dissent_ = 0;
}

}  // namespace tally
