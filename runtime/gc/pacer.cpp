#include "gc/pacer.h"

#include <algorithm>

namespace tally {
namespace {

// Room above the live size, as a multiple of it and at the least. More room means fewer full collections.
constexpr std::uint64_t kGivenLimitRoomFactor = 3;
constexpr std::uint64_t kGivenLimitLeastRoom = 16 * kMiB;
constexpr std::uint64_t kRoomEighths = 5;
constexpr std::uint64_t kLeastRoom = 4 * kMiB;
constexpr std::uint64_t kSmallHeapBytes = 16 * kMiB;  // Up to here, it gets as much room as is alive.

// What may be left at the ends of a nursery's regions without its taking another.
constexpr std::uint64_t kUnusedTailBytes = 32 * kKiB;

// A root or remembered slot costs about as much to visit as this many bytes of survivors do to trace.
constexpr std::uint64_t kBytesPerSlot = 16;
// The nursery grows when a collection's work is above this share of it, and shrinks when it is below a quarter of that.
constexpr double kCostlyShare = 1.0 / 32;
// A large young collection that keeps more than this share was futile. Each in a row doubles the full collections that
// come before the next is tried, up to this many.
constexpr double kFutileShare = 0.85;
constexpr unsigned kLongestBackoff = 32;

// A program whose young collections suffice would never learn that its old data has died. So a full one comes once it
// has allocated this multiple of the live size, and four times later whenever that finds most of it still alive.
constexpr std::uint64_t kFirstCheckup = 8;
constexpr std::uint64_t kLatestCheckup = 512;

double share(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

}  // namespace

Pacer::Pacer(bool limit_is_given, std::uint64_t capacity_bytes, NurseryMode mode) noexcept
    : limit_is_given_(limit_is_given),
      checkup_factor_(kFirstCheckup),
      wanted_(target_for(0)),
      target_(std::min(wanted_, capacity_bytes)),
      pretenuring_(mode) {}

std::uint64_t Pacer::target_for(std::uint64_t live_bytes) const noexcept {
  if (limit_is_given_) return live_bytes + std::max(kGivenLimitRoomFactor * live_bytes, kGivenLimitLeastRoom);
  return live_bytes + std::max(live_bytes / 8 * kRoomEighths, std::clamp(live_bytes, kLeastRoom, kSmallHeapBytes));
}

tally_collect_kind Pacer::decide(const tally_trigger_info& now) const noexcept {
  if (full_is_due_) return TALLY_COLLECT_FULL;
  const std::uint64_t young = young_bytes_of(now);
  // A large request is no reason to collect a nursery that has hardly been used.
  const bool nursery_is_full = young + now.request_bytes + kUnusedTailBytes >= nursery_ && young >= nursery_ / 4;
  // Nor is a full heap, straight after a full collection.
  const bool heap_is_full = now.footprint_bytes + now.request_bytes > target_ && now.footprint_bytes > now.live_bytes;
  if (heap_is_full) return kind_for(now);
  // A full collection costs the same whenever it comes, so it waits until all the room is used.
  return nursery_is_full && kind_for(now) == TALLY_COLLECT_YOUNG ? TALLY_COLLECT_YOUNG : TALLY_COLLECT_NONE;
}

// Each kind costs what it traces and buys the room that it leaves. The one with the lower price wins.
tally_collect_kind Pacer::kind_for(const tally_trigger_info& now) const noexcept {
  const auto survivors = static_cast<std::uint64_t>(survival_ * static_cast<double>(young_bytes_of(now)));
  const std::uint64_t room_after_young =
      saturating_sub(target_, now.footprint_after_bytes + survivors + now.request_bytes);
  const std::uint64_t room_after_full = saturating_sub(target_, now.live_bytes);
  if (full_is_due_ || fulls_before_young_ != 0 || pretenuring_.active() ||
      room_after_young < std::min(kLeastNurseryBytes, room_after_full / 4) || room_after_young == 0) {
    return TALLY_COLLECT_FULL;
  }
  return share(survivors, room_after_young) <= share(std::max(now.live_bytes, survivors), room_after_full)
             ? TALLY_COLLECT_YOUNG
             : TALLY_COLLECT_FULL;
}

void Pacer::record(const Outcome& outcome, bool copying) noexcept {
  // The last few bytes before a collection nearly always survive, so a small sample says nothing.
  if (outcome.young_bytes >= std::min(nursery_, target_ / 8) / 2) {
    survival_ = share(outcome.promoted_bytes, outcome.young_bytes);
  }
  if (outcome.full) {
    const bool checkup = checkup_is_due();
    if (outcome.footprint_bytes / 2 > live_bytes_ || outcome.footprint_bytes < live_bytes_ / 2) {
      checkup_factor_ = kFirstCheckup;
    } else if (checkup) {
      checkup_factor_ = std::min(4 * checkup_factor_, kLatestCheckup);
    }
    allocated_since_full_ = 0;
    live_bytes_ = outcome.footprint_bytes;
    // In a busy heap the target fades rather than drops: the live size may be at the bottom of a swing.
    wanted_ = std::max(target_for(live_bytes_), outcome.requested || checkup ? 0 : wanted_ - wanted_ / 8);
    if (fulls_before_young_ != 0) --fulls_before_young_;
    // No old object referred to a young one, so none can make a young collection futile.
    if (outcome.remembered_slots == 0 && outcome.young_bytes > target_ / 8) fulls_before_young_ = backoff_ = 0;
  } else {
    allocated_since_full_ += outcome.young_bytes;
    back_off_if_futile(outcome);
    resize_nursery(outcome, copying);
  }
  target_ = std::min(wanted_, outcome.capacity_bytes);
  // A full collection leaves young survivors in place, which would spoil a copying nursery. So it comes while that is
  // empty, provided that enough has been promoted to pay for it.
  const std::uint64_t room = saturating_sub(target_, outcome.footprint_bytes);
  const std::uint64_t promoted_since_full = outcome.footprint_bytes - live_bytes_;
  const bool out_of_room = outcome.copying && promoted_since_full > room &&
                           (outcome.copies_running_out || room < nursery_ + 2 * outcome.promoted_bytes);
  full_is_due_ = out_of_room || checkup_is_due();
  pretenuring_.record(outcome, live_bytes_, full_is_due_ ? 0 : room);
}

bool Pacer::checkup_is_due() const noexcept {
  // The target fades only in full collections, so one that is far too high would otherwise stay.
  if (target_ > 2 * target_for(live_bytes_) && allocated_since_full_ > 2 * target_) return true;
  return live_bytes_ > kLeastRoom && allocated_since_full_ > checkup_factor_ * live_bytes_;
}

// Dead old objects can keep every young one alive, as in a queue. A full collection does not show that, so it has to be
// remembered.
void Pacer::back_off_if_futile(const Outcome& outcome) noexcept {
  const bool futile = survival_ > kFutileShare && outcome.remembered_slots != 0 && outcome.young_bytes > target_ / 8;
  backoff_ = futile ? std::clamp(2 * backoff_, 1U, kLongestBackoff) : 0;
  fulls_before_young_ = backoff_;
}

void Pacer::resize_nursery(const Outcome& outcome, bool copying) noexcept {
  const std::uint64_t least = kLeastNurseryBytes * std::max(outcome.mutators, 1U);
  const std::uint64_t root_work = outcome.root_slots * kBytesPerSlot;
  // Copying is chosen for its small nursery, so only roots, which are visited however small it is, make that grow.
  const std::uint64_t work =
      copying ? root_work / 4 : root_work + outcome.promoted_bytes + outcome.remembered_slots * kBytesPerSlot;
  const double cost = share(work, std::max(outcome.young_bytes, least));
  if (cost > kCostlyShare) {
    nursery_ *= cost > 0.5 ? 4 : 2;
  } else if (cost < kCostlyShare / 4) {
    nursery_ /= cost < kCostlyShare / 256 ? 8 : 2;
  }
  const std::uint64_t most = copying ? std::min(target_, root_work * 16) : target_;
  nursery_ = std::clamp(nursery_, least, std::max(least, most));
}

}  // namespace tally
