#include "mem/bump_stack.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "base/asan.h"
#include "base/check.h"
#include "mem/bump_space.h"
#include "mem/thread_counters.h"

namespace tally {
namespace {

// Segments double from the first size to the largest. One for a block that needs more is oversized, and holds no other.
constexpr std::size_t kFirstSegmentBytes = 4 * kKiB;
constexpr std::size_t kLargestSegmentBytes = TALLY_IMPL_BUMP_MAX_INLINE;
static_assert(kLargestSegmentBytes / kWordBytes <= TALLY_IMPL_BUMP_FOLD_BIT, "a segment's count cannot carry");
// Under a small limit the largest is this fraction of it, so that slack and spares leave room for the other spaces.
constexpr std::uint64_t kLimitPerSegment = 64;
constexpr std::size_t kSpareSegments = 4;
// The last part of a segment, which a stack that goes to and fro over its edge gives up.
constexpr std::size_t kEdgeFraction = 8;

constexpr std::uint64_t word_at(Address address) { return ThreadCounters::cursor_at(address); }
constexpr Address address_in(std::uint64_t word) { return ThreadCounters::address_of(word); }
constexpr Count count_in(std::uint64_t word) { return {address_in(word).bits, static_cast<std::uint16_t>(word)}; }

std::size_t largest_segment_bytes(const Books& books) {
  return std::clamp(std::bit_floor(books.limit() / kLimitPerSegment), kFirstSegmentBytes, kLargestSegmentBytes);
}

// With the orders of a SequencedValue.
std::uint64_t load(const std::uint64_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }
void store(std::uint64_t& word, std::uint64_t value) { std::atomic_ref(word).store(value, std::memory_order_release); }

}  // namespace

static_assert(std::is_standard_layout_v<BumpStack>, "a handle is the address of its stack");

Count BumpStack::Segment::used() const noexcept { return count_in(top - word_at(start())); }
bool BumpStack::Segment::is_oversized() const noexcept { return bytes > kLargestSegmentBytes; }

Count BumpStack::in_open_segment() const noexcept { return count_in(tally_impl_bump_top(&words_) - start_.get()); }

// Allocations are read first. Frees that come between the two loads can then only make the footprint seem smaller than
// it was, never larger than the memory that holds it; and the lesser of two rising counts rises too.
CountSource::Reading BumpStack::look() const noexcept {
  const std::uint64_t start = start_.get();
  const Count below = below_.get();
  const Count folded = freed_.get();
  const Count in = below + count_in(load(words_.impl_in) - start);
  const Count out = count_in(load(words_.impl_out));
  const Count freed{std::min(out.bytes, in.bytes), std::min(out.objects, in.objects)};
  const std::uint64_t high = below.bytes + count_in(load(words_.impl_high) - start).bytes;
  return {folded + in, folded + freed, {}, std::max({peak_.get(), high, in.bytes - freed.bytes})};
}

CountSource::Reading BumpStack::read() const noexcept {
  return lock_.read([&] { return look(); });
}

void BumpStack::save_top() noexcept {
  if (!segments_.empty()) segments_.front()->top = tally_impl_bump_top(&words_);
}

// Folds the inline paths' counts away, books a change, and opens the front segment to them.
void BumpStack::publish(Count allocated, Count freed, Count below) noexcept {
  const CountSource::Reading before = look();
  const Segment* open = segments_.front();
  const std::uint64_t start = open == nullptr ? 0 : word_at(open->start());
  const std::uint64_t top = open == nullptr ? 0 : open->top;
  lock_.write([&] {
    freed_.set(before.freed + freed);
    peak_.set(std::max(before.peak_bytes, (before.allocated + allocated - before.freed).bytes));
    below_.set(below);
    start_.set(start);
    store(words_.impl_in, top);
    store(words_.impl_out, 0);
    store(words_.impl_high, top);
  });
  // An oversized segment is closed to both paths, so that it goes as soon as its block does.
  const bool closed = open == nullptr || open->is_oversized() || space_->is_watched() || asan::is_present();
  words_.impl_floor = closed ? top : start;
  set_limit(closed ? 0 : word_at(open->limit) | UINT16_MAX);
  words_.impl_most_blocks = std::min<std::uint64_t>(max_depth_ - below.objects, UINT16_MAX);
  if (!closed && !watched_.empty()) watched_ = decltype(watched_)();  // The inline path may free them unseen.
}

// Sequentially consistent with `BumpSpace::set_watched`: either its zero comes after this store, or its flag is seen
// here. Most slow paths leave the limit as it is, and so pay for no fence.
void BumpStack::set_limit(std::uint64_t limit) noexcept {
  if (words_.impl_limit == limit) return;
  race_point(RacePoint::kRetire);
  divert_inline_path(words_.impl_limit, limit);
  if (space_->is_watched()) divert();
}

BumpStack::Placed BumpStack::try_allocate(std::size_t size, std::size_t alignment) noexcept {
  const fork_gate::Pass no_fork;
  const std::size_t bytes = std::max(round_up(size, kWordBytes), kWordBytes);
  const auto place_in = [&](const Segment& segment) {
    return Address{round_up(address_in(segment.top).bits, alignment)};
  };
  save_top();
  Count below = below_.get();
  Segment* segment = segments_.front();
  if (segment == nullptr || segment->is_oversized() || place_in(*segment) + bytes > segment->limit) {
    Segment* fresh = try_take_segment(bytes + saturating_sub(alignment, alignof(Segment)));
    if (fresh == nullptr) return {};
    if (segment != nullptr) below += segment->used();
    fresh->top = word_at(fresh->start());
    fresh->limit = fresh->end();
    asan::poison(fresh->start(), fresh->end() - fresh->start());
    segments_.push_front(*fresh);
    segment = fresh;
  }
  const Address block = place_in(*segment);
  const std::size_t taken = block + bytes - address_in(segment->top);
  segment->top += word_at({taken}) + 1;
  asan::unpoison(block, size);
  publish(Count::one(taken), {}, below);
  return {block, block + bytes - taken, taken};
}

bool BumpStack::try_watch_newest(Address start) noexcept {
  const fork_gate::Pass no_fork;
  words_.impl_floor = tally_impl_bump_top(&words_);  // In case the watch began during this allocation.
  return try_grow([&] { watched_.push_back({start, depth()}); });
}

BumpStack::Segment* BumpStack::try_take_segment(std::size_t room) noexcept {
  const std::size_t needed = round_up(sizeof(Segment) + room, kFirstSegmentBytes);
  if (Segment* spare = try_take_spare(needed)) return spare;

  Backing& backing = space_->backing();
  const std::size_t doubled = segments_.empty() ? 0 : 2 * segments_.front()->bytes;
  std::size_t bytes = std::max(needed, std::min(doubled, largest_segment_bytes(backing.books)));
  if (!backing.try_charge(space_->kind(), bytes)) {
    free_spares();
    bytes = needed;
    if (!backing.try_charge(space_->kind(), bytes)) return nullptr;
  }
  if (void* memory = backing.os.try_allocate(bytes)) return new (memory) Segment{nullptr, bytes, 0, {}};
  backing.books.refund(space_->kind(), bytes);
  return nullptr;
}

BumpStack::Segment& BumpStack::segment_holding(Address address) noexcept {
  for (Segment& segment : segments_) {
    if (segment.start() <= address && address <= address_in(segment.top)) return segment;
  }
  die("a frame or mark was given to the wrong arena or frame stack, or has been freed already");
}

void BumpStack::pop(Address block) noexcept {
  const fork_gate::Pass no_fork;
  save_top();
  Segment& segment = segment_holding(block);
  // Calls that straddle an edge would come here every time. Closing the segment at this frame moves them, one frame a
  // turn, into the next, where they stay: a segment is left only when a frame beneath it is popped.
  if (&segment != segments_.front()) {
    segment.limit = segment.end() - block <= segment.bytes / kEdgeFraction ? block : segment.end();
  }
  lower_to(&segment, word_at(block) + segment.used().objects - 1);
}

void BumpStack::rewind(std::uint64_t mark) noexcept {
  const fork_gate::Pass no_fork;
  if (segments_.empty() && mark == 0) return;
  save_top();
  space_->sample_peak();
  if (mark != 0) return lower_to(&segment_holding(address_in(mark)), mark);
  Segment* bottom = nullptr;
  for (Segment& segment : segments_) bottom = &segment;
  lower_to(bottom, word_at(bottom->start()));  // NOLINT(clang-analyzer-core.CallAndMessage): there is a segment
}

// Null for `segment` closes them all.
void BumpStack::lower_to(const Segment* segment, std::uint64_t top) noexcept {
  if (segment != nullptr && segment->is_oversized() && top == word_at(segment->start())) {
    segment = segment->next;
    if (segment != nullptr) top = segment->top;
  }
  const Count before = below_.get() + in_open_segment();
  Count below = below_.get();
  LinkedList<Segment> closed;
  while (segments_.front() != segment) {
    closed.push_back(*segments_.pop_front());
    if (!segments_.empty()) below = below - segments_.front()->used();
  }
  if (segment != nullptr) {
    const std::uint64_t old_top = std::exchange(segments_.front()->top, top);
    asan::poison(address_in(top), address_in(old_top) - address_in(top));
  }
  publish({}, before - below - (segment != nullptr ? segment->used() : Count{}), below);
  for (; !watched_.empty() && watched_.back().depth > depth(); watched_.pop_back()) {
    space_->backing().books.watcher->freed(space_->kind(), watched_.back().start.bits);
  }
  closed.drain([&](Segment& empty) { keep_spare(empty); });  // Refunds follow the frees in the books.
}

void BumpStack::release() noexcept {
  const fork_gate::Pass no_fork;
  if (!segments_.empty()) {
    save_top();
    lower_to(nullptr, 0);
  }
  free_spares();
}

BumpStack::Segment* BumpStack::try_take_spare(std::size_t bytes) noexcept {
  const std::scoped_lock lock(spares_mutex_);
  Segment* spare = spares_.pop_first(SIZE_MAX, [&](const Segment& segment) {
    return segment.bytes >= bytes && segment.is_oversized() == (bytes > kLargestSegmentBytes);
  });
  if (spare != nullptr) spare_bytes_ -= spare->bytes;
  return spare;
}

void BumpStack::free_spares() noexcept {
  const std::scoped_lock lock(spares_mutex_);
  while (!spares_.empty()) free_spare();
}

void BumpStack::keep_spare(Segment& segment) noexcept {
  const std::size_t most_bytes = kSpareSegments * largest_segment_bytes(space_->backing().books);
  if (segment.bytes > most_bytes) return free_segment(segment);
  asan::poison(segment.start(), segment.end() - segment.start());
  const std::scoped_lock lock(spares_mutex_);
  while (spare_bytes_ + segment.bytes > most_bytes) free_spare();
  spares_.push_front(segment);
  spare_bytes_ += segment.bytes;
}

void BumpStack::free_spare() noexcept {
  Segment& spare = *spares_.pop_front();
  spare_bytes_ -= spare.bytes;
  free_segment(spare);
}

void BumpStack::free_segment(Segment& segment) noexcept {
  const std::size_t bytes = segment.bytes;
  asan::unpoison(Address::of(&segment), bytes);
  space_->backing().os.deallocate(&segment, bytes);
  space_->backing().books.refund(space_->kind(), bytes);
}

}  // namespace tally
