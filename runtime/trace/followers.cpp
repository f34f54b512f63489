#include "trace/followers.h"

#include <mutex>
#include <utility>

#include "trace/probe.h"

namespace tally::trace {
namespace {

constexpr std::size_t kHandEntries = 64;
constexpr std::size_t kStoredTogether = 512;

}  // namespace

void Followers::deal(Hand& hand) {
  const std::scoped_lock lock(mutex_);
  hand = {nullptr, round_};
  for (std::size_t count = 0; count < kHandEntries; ++count) {
    if (spare_ == nullptr) {
      for (WeakEntry& entry : store_.emplace_back(kStoredTogether)) take_back(entry);
    }
    dealt_.push_back(spare_);
    WeakEntry& entry = *std::exchange(spare_, spare_->next);
    entry.next = std::exchange(hand.next, &entry);
  }
}

void Followers::begin_collection(Probe* probe) noexcept {
  const std::uint32_t session = probe != nullptr ? probe->session() : 0;
  probe_ = nullptr;
  if (std::exchange(session_, session) != session) table_.drop_all(*this);
  probe_ = probe;
  ++round_;
  if (probe == nullptr) {
    store_ = decltype(store_)();
    dealt_ = decltype(dealt_)();
    spare_ = nullptr;
  }
  for (WeakEntry* entry : dealt_) {
    entry->client = this;
    entry->object ? table_.add(*entry) : take_back(*entry);
  }
  dealt_.clear();
}

void Followers::moved(WeakEntry& entry, Address from) noexcept {
  probe_->send(Moved{from.bits, entry.object.bits}, LossKind::kFree);
}

void Followers::died(WeakEntry& entry) noexcept {
  if (probe_ != nullptr) probe_->send_free({entry.object.bits}, FreeCause::kCollector);
  take_back(entry);
}

}  // namespace tally::trace
