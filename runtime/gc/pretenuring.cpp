#include "gc/pretenuring.h"

#include <algorithm>

#include "base/address.h"

namespace tally {
namespace {

// A wrong guess costs a full collection, so the evidence is in proportion to the room that is staked on it: an eighth.
constexpr std::uint64_t kRoomPerEvidence = 8;
constexpr std::uint64_t kLeastEvidenceBytes = 768 * kKiB;
constexpr std::uint64_t kLeastStakeBytes = 2 * kMiB;
constexpr unsigned kMostDoubts = 4;

// Packing the small objects pays only if they then fit in the last-level cache. Otherwise each is better off beside the
// data that was allocated with it.
constexpr std::uint64_t kMostPackedBytes = 16 * kMiB;

}  // namespace

void PretenuringPolicy::record(const Outcome& outcome, std::uint64_t live_bytes, std::uint64_t room_bytes) noexcept {
  if (mode_ != NurseryMode::kAuto) return;
  if (outcome.full) judge(outcome);
  active_ = false;

  // What a nursery would have freed brings the next full collection nearer. Marking a byte costs half of copying one.
  // A full collection sees objects that have had far longer to die than in a nursery, so less need be left of them.
  const auto kept = static_cast<double>(outcome.promoted_bytes);
  const auto freed = static_cast<double>(outcome.young_bytes) - kept;
  const bool nursery_is_waste = kept > (outcome.full ? 1 : 3) * freed &&
                                freed * static_cast<double>(live_bytes) < 2 * kept * static_cast<double>(room_bytes);
  const bool nursery_is_costly = outcome.copying || outcome.barrier_was_busy() || (outcome.full && was_right_);
  // A VM that asks for young collections counts on their short pauses.
  if (outcome.requested || !nursery_is_waste || !nursery_is_costly) {
    evidence_ = {};
    return;
  }
  evidence_.promoted_bytes += outcome.promoted_bytes;
  evidence_.bulk_bytes += outcome.bulk_share * kept;
  const std::uint64_t wanted = was_right_ ? 0 : room_bytes / kRoomPerEvidence << doubts_;
  if (evidence_.promoted_bytes < std::max(wanted, kLeastEvidenceBytes) || room_bytes < kLeastStakeBytes) return;

  active_ = true;
  room_at_start_ = room_bytes;
  const double bulk_share = evidence_.bulk_bytes / static_cast<double>(evidence_.promoted_bytes);
  packs_ = bulk_share > 0.5 && (1 - bulk_share) * static_cast<double>(live_bytes) < kMostPackedBytes;
}

// A stretch paid if it was not cut short, and a good part of what it allocated is still alive.
void PretenuringPolicy::judge(const Outcome& full) noexcept {
  was_right_ = active_ && !full.requested && full.young_bytes >= room_at_start_ / 8 &&
               full.promoted_bytes >= full.young_bytes / 4;
  if (active_ && !was_right_) {
    doubts_ = std::min(doubts_ + 2, kMostDoubts);
  } else if (doubts_ != 0) {
    --doubts_;
  }
  active_ = false;
  evidence_ = {};
}

}  // namespace tally
