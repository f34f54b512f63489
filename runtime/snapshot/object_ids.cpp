#include "snapshot/object_ids.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "snapshot/object_index.h"

namespace tally::snapshot {

void ObjectIds::prepare(const ObjectIndex& index) noexcept {
  if (index.count() - entries_.size() > (UINT32_MAX - 1 - last_id_) / 2) {
    clear();
    last_id_ = kFirstId - 2;
    ++restarts_;
  }
  const auto is_before = [](const Entry& a, const Entry& b) { return a.object < b.object; };
  if (!std::is_sorted(entries_.begin(), entries_.end(), is_before)) {
    std::sort(entries_.begin(), entries_.end(), is_before);
  }
}

// The old entries are moved to the end, so the merge never writes over one that it has yet to read.
bool ObjectIds::try_keep_all(const ObjectIndex& index) noexcept {
  const std::size_t known = entries_.size();
  if (known == index.count()) return true;
  follows_collections_ =
      follows_collections_ || try_grow([&] { heap_.weak_callbacks.push_back({follow_collection, this}); });
  if (!follows_collections_ || !try_grow_to(index.count())) return false;
  Cursor cursor(*this, entries_.last(known));
  Entry* next = entries_.data();
  index.for_each([&](Address object) { *next++ = {object.bits, cursor.id_of(object)}; });
  return true;
}

void ObjectIds::follow_collection(tally_visitor* visitor, void* data) noexcept {
  if (visitor->young) return;
  auto& self = *static_cast<ObjectIds*>(data);
  std::array<std::uint64_t, 64> objects{};
  std::size_t kept = 0;
  for (std::span<const Entry> rest = self.entries_; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), objects.size());
    for (std::size_t i = 0; i < count; ++i) objects[i] = rest[i].object;
    visitor->visit(visitor, objects.data(), count, false);
    for (std::size_t i = 0; i < count; ++i) {
      if (objects[i] != 0) self.entries_[kept++] = {objects[i], rest[i].id};
    }
    rest = rest.subspan(count);
  }
  self.shrink_to(kept);
}

std::size_t ObjectIds::bytes_for(std::size_t count) const noexcept {
  return round_up(count * sizeof(Entry), heap_.os.page_bytes());
}

// The old pages go back as they are copied, so the two arrays never add up.
bool ObjectIds::try_grow_to(std::size_t count) noexcept {
  const std::size_t old_bytes = bytes_for(entries_.size());
  const std::size_t bytes = bytes_for(count);
  const std::size_t more = bytes - old_bytes;
  if (more > (heap_.books.available(Draw::kOrdinary) + heap_.spaces.cached_bytes()) / 2) return false;
  if (!heap_.records.try_charge(TALLY_SPACE_METADATA, more)) return false;
  const Address start = heap_.os.try_reserve(bytes, heap_.os.page_bytes());
  if (!start || !heap_.os.try_commit(start, bytes)) {
    if (start) heap_.os.unreserve(start, bytes);
    heap_.books.refund(TALLY_SPACE_METADATA, more);
    return false;
  }
  const Address from = Address::of(entries_.data());
  const Address to = start + (count - entries_.size()) * sizeof(Entry);
  for (std::size_t done = 0; done < old_bytes; done += kMiB) {
    std::memcpy((to + done).as(), (from + done).as(), std::min(kMiB, entries_.size_bytes() - done));
    heap_.os.unreserve(from + done, std::min(kMiB, old_bytes - done));
  }
  entries_ = {start.as<Entry>(), count};
  rebook(old_bytes, bytes);
  return true;
}

void ObjectIds::shrink_to(std::size_t count) noexcept {
  const std::size_t old_bytes = bytes_for(entries_.size());
  const std::size_t bytes = bytes_for(count);
  entries_ = entries_.first(count);
  if (bytes == old_bytes) return;
  heap_.os.unreserve(Address::of(entries_.data()) + bytes, old_bytes - bytes);
  rebook(old_bytes, bytes);
  heap_.books.refund(TALLY_SPACE_METADATA, old_bytes - bytes);
}

void ObjectIds::rebook(std::size_t old_bytes, std::size_t new_bytes) noexcept {
  if (old_bytes != 0) heap_.books.record_free(TALLY_SPACE_METADATA, old_bytes);
  if (new_bytes != 0) heap_.books.record_allocation(TALLY_SPACE_METADATA, new_bytes);
}

}  // namespace tally::snapshot
