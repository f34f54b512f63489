#include "gc/marker.h"

#include <array>

#include "gc/marking.h"
#include "gc/roots.h"
#include "gc/sweeper.h"
#include "gc/weak_phases.h"

namespace tally {
namespace {

// Objects between looks at the other tracers.
constexpr std::size_t kBatchObjects = 1024;
constexpr std::size_t kBatchRowObjects = 4 * kBatchObjects;
// Objects marked alone before helpers are called: about as long as one takes to wake.
constexpr std::size_t kCallHelpersAfter = 8 * kBatchObjects;
// With fewer on the stack the heap is a list here, and sharing it only passes it back and forth.
constexpr std::size_t kLeastToShare = 4;
// Objects between their prefetch and their use. Enough to cover a miss to memory.
constexpr std::size_t kPrefetchDepth = 32;

// Rows that turn out shorter than this cost more than they save. After so many in succession, a batch tries no more.
constexpr std::size_t kLeastRowObjects = 4;
constexpr int kShortRowsPerBatch = 40;

}  // namespace

// The visitor for all but the hot loop.
struct Marker::Push {
  const Marker& marker;
  Tracer& tracer;
  std::uint64_t slots = 0;

  void operator()(Edge edge) noexcept {
    ++slots;
    const ChunkKind kind = chunk_kind(marker.chunks_, edge.target);
    if (kind == ChunkKind::kPages) {
      tracer.keep_humongous(edge.target);
    } else if (kind >= marker.least_traced_) {
      tracer.push(edge.target);
    }
  }

  void anchor(Address object) const noexcept {
    if (marker.least_traced_ == ChunkKind::kRegions) anchor_region(marker.chunks_, object);
  }
  void discover(Address object) noexcept { tracer.discovered.push_back(WeakLink::of(object)); }
};

Marker::Marker(HeapState& heap, SharedWork& work, Tracer& tracer, Helpers& helpers, bool young) noexcept
    : heap_(heap),
      work_(work),
      own_tracer_(tracer),
      helpers_(helpers),
      chunks_(heap.spaces.chunk_map().view()),
      least_traced_(young ? ChunkKind::kFlaggedRegions : ChunkKind::kRegions) {}

std::uint64_t Marker::scan_roots() noexcept {
  const bool young = least_traced_ == ChunkKind::kFlaggedRegions;
  Push push{*this, own_tracer_};
  CallbackVisitor visitor(heap_.world.decoder(), push, young);
  if (!young) {
    heap_.remembered.clear(chunks_);
    unmark_humongous(heap_.spaces);
  }
  heap_.held.gather(heap_, young, visitor);
  if (!young) unmark_regions(heap_.spaces);
  heap_.held.visit_roots(visitor);
  visit_roots(heap_, visitor);
  const std::uint64_t roots = push.slots;
  if (young) {
    heap_.remembered.for_each_batch([&](auto entries) { for_each_remembered(heap_, entries, push); });
    heap_.remembered.clear(chunks_);
  }
  return roots;
}

unsigned Marker::trace() noexcept {
  Push push{*this, own_tracer_};
  const bool young = least_traced_ == ChunkKind::kFlaggedRegions;
  CallbackVisitor keep(heap_.world.decoder(), push, young);
  unsigned helpers = 0;
  trace_to_the_end(heap_, young, keep, [&] {
    trace_with(own_tracer_);
    own_tracer_.concurrent = false;
    if (std::exchange(own_tracer_.has_company, false)) helpers = std::max(helpers, helpers_.dismiss());
    work_alone_ = 0;
    work_.begin();
  });
  return 1 + helpers;
}

void Marker::help(Tracer& tracer) noexcept {
  const auto task = work_.take_first();
  if (!task) return;
  tracer.has_company = tracer.concurrent = true;
  Push push{*this, tracer};
  tracer.start(*task, push);
  trace_with(tracer);
}

void Marker::trace_with(Tracer& tracer) noexcept {
  const auto count_work_alone = [&](std::size_t objects) {
    if (tracer.has_company || work_alone_ >= kCallHelpersAfter) return;
    work_alone_ += objects;
    if (work_alone_ >= kCallHelpersAfter) tracer.has_company = helpers_.try_call(*this);
  };
  for (;;) {
    while (tracer.depth() != 0) {
      tracer.concurrent = tracer.has_company && !work_.alone();
      if (tracer.has_company && tracer.depth() >= kLeastToShare && work_.hungry()) tracer.give_away_half();
      count_work_alone(tracer.concurrent ? mark_batch<true>(tracer) : mark_batch<false>(tracer));
    }
    const auto task = work_.take();
    if (!task) return heap_.ephemerons.adopt(tracer.discovered);
    count_work_alone(task->words.size() / 4);
    tracer.concurrent = tracer.has_company;
    Push push{*this, tracer};
    tracer.start(*task, push);
  }
}

void Marker::finish_unusual(Tracer& tracer, Address object, Header header) noexcept {
  if (header.has(Header::kAwaited)) heap_.ephemerons.wake(object, object);
  Push push{*this, tracer};
  const Layout& layout = heap_.types.layout_of(object);
  // A slide calls no callback, and a VM's may count on a call at each new address.
  if (header.grows_when_moved() || layout.trace != nullptr) push.anchor(object);
  visit_slots_beyond_bitmaps(object, header.small_bytes() / kWordBytes, layout, heap_.world.decoder(), push);
}

// The hot loop. References go from the stack through a queue, where they are prefetched, and are marked as they leave.
// A step that adds to the shared work may wake other tracers, so it ends the batch. Gives the objects looked at.
template <bool kConcurrent>
std::size_t Marker::mark_batch(Tracer& tracer) noexcept {
  // Leaves room for the slots of one object's bitmaps.
  Address* const nearly_full = tracer.ceiling() - Layout::kBitmapWords;
  if (tracer.top > nearly_full) {
    tracer.give_away_half();
    return 0;
  }

  // Copies, which stores to the heap cannot alias.
  const tally_impl_chunk_map chunks = chunks_;
  const ChunkKind least_traced = least_traced_;
  const Decoder decoder = heap_.world.decoder();
  const Layout* const layouts = heap_.types.layouts();
  Address* const bottom = tracer.bottom();
  Address* top = tracer.top;

  std::array<Address, kPrefetchDepth> queue;
  std::size_t queued = 0;
  std::size_t taken = 0;
  std::size_t in_rows = 0;
  int short_rows = 0;
  // A slot may be in the line after its header. Fetching no farther than the last objects had slots saves bandwidth.
  const std::size_t reach = std::exchange(tracer.reach_bytes, 0);
  Streak streak(Header::make(0, kWordBytes), layouts);  // Of no objects.
  const auto push = [&](Edge edge) {
    if (edge.target) *top++ = edge.target;
  };

  while (taken < kBatchObjects && top <= nearly_full) {
    if (top != bottom) {
      const Address next = *--top;
      const ChunkKind kind = chunk_kind(chunks, next);
      if (kind < least_traced) continue;
      if (kind == ChunkKind::kPages) [[unlikely]] {
        tracer.keep_humongous(next);
        if (tracer.concurrent != kConcurrent) break;
        continue;
      }
      __builtin_prefetch(next.as());
      __builtin_prefetch((next + reach).as());
      __builtin_prefetch(&chunk_marks(next).word_of(chunk_bit(next)), 1);
      queue[queued++ % kPrefetchDepth] = next;
      if (queued - taken < kPrefetchDepth) continue;
    } else if (taken == queued) {
      break;
    }
    const Address object = queue[taken++ % kPrefetchDepth];

    std::uint64_t* const mark_word = &chunk_marks(object).word_of(chunk_bit(object));
    const std::size_t shift = chunk_bit(object) % Bits::kPerWord;
    const std::uint64_t marks = std::atomic_ref(*mark_word).load(std::memory_order_relaxed);
    if ((marks >> shift & 1) != 0) continue;
    // Relaxed, with the store below: only a tracer that is about to lose the claim can see the flags change.
    const Header header{__atomic_load_n(object.as<tally_word>(), __ATOMIC_RELAXED)};
    if (header.bits != streak.header.bits) {
      streak.add_to(tracer.census);
      streak = Streak(header, layouts);
      tracer.reach_bytes = std::max(tracer.reach_bytes, streak.slots.reach_bytes());
    }
    if (!try_claim<kConcurrent>(mark_word, marks, shift, streak)) continue;
    ++streak.objects;
    if (!header.has(Header::kOld)) set_flags(object, header.bits | streak.layout->old_flags);

    streak.slots.visit_refs(object, push);
    if (!streak.is_plain) {
      streak.slots.visit_values(object, decoder, push);
      if (streak.is_unusual()) [[unlikely]] {
        tracer.top = top;
        finish_unusual(tracer, object, header);
        top = tracer.top;
        if (tracer.concurrent != kConcurrent) break;
        continue;
      }
    }

    if (short_rows == kShortRowsPerBatch || top == bottom || top > nearly_full) continue;
    const auto step = static_cast<std::ptrdiff_t>(top[-1] - object);
    if (static_cast<std::size_t>(std::abs(step)) != streak.words * kWordBytes) {
      ++short_rows;
      continue;
    }
    const MarkedRow row =
        mark_row<kConcurrent>(object, step, Streak(streak), {top, bottom, nearly_full}, heap_.world.decoder());
    top = row.top;
    streak.objects += row.objects;
    in_rows += row.objects;
    short_rows = row.objects < kLeastRowObjects ? short_rows + 1 : 0;
    if (in_rows > kBatchRowObjects) break;
  }

  streak.add_to(tracer.census);
  tracer.top = top;
  while (queued != taken) tracer.push(queue[--queued % kPrefetchDepth]);
  return taken + in_rows / (kBatchRowObjects / kBatchObjects);
}

}  // namespace tally
