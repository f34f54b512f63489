// What a probe does in a trace.

#include "trace/probe.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "base/bits.h"
#include "mem/metadata.h"

namespace tally::trace {
namespace {

constexpr std::size_t kShortenedDepth = 8;

bool is_set(const std::vector<bool>& flags, std::size_t index) { return index < flags.size() && flags[index]; }

bool try_set(std::vector<bool>& flags, std::size_t index) {
  if (index >= flags.size() && !try_grow([&] { flags.resize(index + 1); })) return false;
  flags[index] = true;
  return true;
}

}  // namespace

bool Probe::join() noexcept {
  if (is_walking_) return false;  // The callback has begun another trace, and the walk needs what it has.
  {
    const std::scoped_lock lock(station_.mutex);
    session_ = station_.latest;
    seed_ =
        (settings().seed != 0 ? settings().seed : session_.began_ns) * 0xD1B54A32D192ED03 + (station_.joined++ << 48);
  }
  told_ = {};
  is_near_.reset();
  tick_ = 0;
  frame_count_ = 0;
  guest_.reset();
  native_.reset();
  return true;
}

// The inverse of the exponential distribution.
std::uint64_t Probe::next_gap() noexcept {
  const double uniform = static_cast<double>((split_mix(seed_, ++gaps_drawn_) >> 11) + 1) * 0x1p-53;
  return static_cast<std::uint64_t>(-std::log(uniform) * static_cast<double>(settings().sample_bytes));
}

// The process has no memory, so a count may start afresh at any time with no bias. It does so after a sample, and after
// an empty block, which has had the chance of one byte without moving the count.
bool Probe::advance(Countdown& countdown, std::uint64_t before, std::uint64_t size) noexcept {
  if (countdown.session != session_.id || before < countdown.seen || before > countdown.due_at) {
    countdown = {session_.id, before, before + next_gap()};
  }
  const bool is_due = std::max<std::uint64_t>(size, 1) > countdown.due_at - before;
  countdown.seen = before + size;
  if (is_due || size == 0) countdown.due_at = countdown.seen + next_gap();
  return is_due;
}

inline std::size_t Probe::walk(const Caller& caller, tally_type type, std::span<FrameWord> frames) {
  const Settings& how = settings();
  if (how.stacks != Stacks::kNative && source_.walk != nullptr) {
    if (!guest_) {
      guest_.emplace([this](const GuestFrameNamed& frame, std::string_view names) {
        if (try_send(frame, names)) return true;
        count_loss(LossKind::kShortenedStack);
        return false;
      });
    }
    const bool is_each = how.sample_bytes == 0 && how.least_size == 0 && how.most_size == UINT64_MAX;
    if (const std::size_t count = guest_->walk(source_, type, is_each, frames)) return count;
  }
  if (how.stacks == Stacks::kGuest) return 0;
  if (!native_) {
    native_.emplace(how.unwinding, ModuleView([this](const LoadedModule& module) {
                      const auto path_bytes = static_cast<std::uint32_t>(module.path.size());
                      return try_send(ModuleNamed{module.bias, module.start, module.end, module.number, path_bytes},
                                      module.path + module.build_id);
                    }));
  }
  return native_->walk(caller, frames);
}

bool Probe::take_stack(const Caller& caller, tally_type type) noexcept {
  if (is_walking_ || settings().stacks == Stacks::kNone) return false;
  const std::size_t depth = settings().depth;
  const bool is_hurried = !settings().waits && depth > kShortenedDepth && session_.queue->is_half_full();
  is_walking_ = true;
  const int host_errno = errno;
  try {
    if (frames_.size() < depth) frames_.resize(depth);
    frame_count_ = walk(caller, type, {frames_.data(), is_hurried ? kShortenedDepth : depth});
  } catch (...) {  // Out of memory, or whatever the VM's callback threw.
    frame_count_ = 0;
    count_loss(LossKind::kShortenedStack);
  }
  errno = host_errno;
  is_walking_ = false;
  if (is_hurried && frame_count_ == kShortenedDepth) count_loss(LossKind::kShortenedStack);
  return frame_count_ != 0;
}

bool Probe::try_tell_thread() noexcept {
  char name[16] = {};
  prctl(PR_GET_NAME, name);
  const ThreadNamed thread{static_cast<std::uint32_t>(gettid())};
  return told_.thread = session_.queue->try_send({session_.id, number_, time_us()},
                                                 settings().waits ? Urgency::kWaits : Urgency::kTries, thread, name);
}

inline bool Probe::try_tell_owners() noexcept {
  for (; told_.owners < std::min(open_owners_, owners_.size()); ++told_.owners) {
    if (!try_send(OwnerNamed{static_cast<std::uint32_t>(told_.owners)}, owners_[told_.owners])) return false;
  }
  return true;
}

inline bool Probe::try_tell_names(const Block& block) noexcept {
  if (block.type != 0 && !is_set(told_.types, block.type)) [[unlikely]] {
    const std::string_view name = name_from(station_.types.stats(block.type).name);
    if (!try_send(TypeNamed{block.type}, name) || !try_set(told_.types, block.type)) return false;
  }
  const std::uint32_t realm = block.key.realm;
  return realm < BlockKey::kFirstPool || is_set(told_.pools, realm) ||
         (try_send(PoolNamed{realm}, block.pool) && try_set(told_.pools, realm));
}

bool Probe::send_allocation(const Block& block, bool has_stack) noexcept {
  if (!try_tell_names(block) || !try_tell_owners()) {
    count_loss(LossKind::kAllocation);
    return false;
  }
  std::size_t kept = 0;
  if (has_stack) {
    const std::size_t most = std::min(frame_count_, told_.frames);
    const FrameWord* const ours = frames_.data() + frame_count_;
    const FrameWord* const theirs = told_frames_.data() + told_.frames;
    while (kept < most && *(ours - 1 - kept) == *(theirs - 1 - kept)) ++kept;
  }
  const Allocated message{block.key.address,
                          block.size,
                          block.key.realm,
                          block.type,
                          has_stack ? static_cast<std::uint16_t>(kept) : Allocated::kNoStack,
                          static_cast<std::uint8_t>(told_.owners),
                          static_cast<std::uint8_t>(block.space),
                          block.reclaimer};
  const std::string_view fresh(reinterpret_cast<const char*>(frames_.data()),
                               has_stack ? (frame_count_ - kept) * sizeof(FrameWord) : 0);

  // Before the message, after which the writer may remove it.
  const bool is_counted = settings().sample_bytes != 0 && is_filtered(block.key.realm, block.space);
  if (is_counted) session_.queue->sampled.add(block.key.address);
  if (!send(message, LossKind::kAllocation, fresh)) {
    if (is_counted) session_.queue->sampled.remove(block.key.address);
    return false;
  }
  if (has_stack) {
    frames_.swap(told_frames_);
    told_.frames = std::exchange(frame_count_, 0);
  }
  return true;
}

void Probe::send_owner(std::uint64_t address) noexcept {
  if (!try_tell_owners()) return count_loss(LossKind::kOther);
  send(OwnerSet{address, static_cast<std::uint32_t>(told_.owners)}, LossKind::kOther);
}

}  // namespace tally::trace
