#include "gc/marker.h"

#include <array>

#include "gc/roots.h"

namespace tally {
namespace {

// Objects between looks at the other tracers.
constexpr std::size_t kBatchObjects = 1024;
// Objects marked alone before helpers are called: about as long as one takes to wake.
constexpr std::size_t kCallHelpersAfter = 8 * kBatchObjects;
// With fewer on the stack the heap is a list here, and sharing it only passes it back and forth.
constexpr std::size_t kLeastToShare = 4;
// Objects between their prefetch and their use. Enough to cover a miss to memory.
constexpr std::size_t kPrefetchDepth = 32;
// The fields that follow a header are often in the next cache line.
constexpr std::size_t kPrefetchReach = 40;

// A row of objects with the same header, as most structures are made of. Working this out once saves the marker a third
// of its instructions, and takes the type table out of the chain of loads that leads from one object to the next.
struct Streak {
  Streak() = default;
  Streak(Header first, const Layout* layouts) noexcept
      : header(first),
        words(first.small_bytes() / kWordBytes),
        extent(Bits::low_mask(words)),
        layout(&layouts[first.type()]),
        slots(*layout, words),
        is_plain(slots.values == 0 && !has_slots_beyond_bitmaps(words, *layout)) {}

  [[gnu::always_inline]] void add_to(Census& census) const noexcept {
    if (objects == 0) return;
    const Count count{objects * words * kWordBytes, objects};
    census.add(header.type(), count);
    if (header.has(Header::kNonMovable)) census.non_movable += count;
    if (!header.has(Header::kOld)) census.promoted_bytes += count.bytes;
  }

  Header header{0};
  std::size_t words = 0;
  std::uint64_t extent = 0;  // A bit for each word.
  const Layout* layout = nullptr;
  SlotBitmaps slots;
  bool is_plain = false;
  std::uint64_t objects = 0;
};

// Sets the marks of the whole object. False if another tracer was first.
// Relaxed: the marks only pick a winner. Objects do not change under the marker, but for the winner's own header.
template <bool kConcurrent>
[[gnu::always_inline]] inline bool try_claim(std::uint64_t* word, std::uint64_t seen, std::size_t shift,
                                             const Streak& object) {
  const std::uint64_t mask = object.extent << shift;
  const std::size_t words = object.words;
  if constexpr (kConcurrent) {
    while (!std::atomic_ref(*word).compare_exchange_weak(seen, seen | mask, std::memory_order_relaxed)) {
      if ((seen >> shift & 1) != 0) return false;
    }
  } else {
    *word = seen | mask;
  }
  if (shift + words > Bits::kPerWord) [[unlikely]] {
    Bits(word).for_each_word(Bits::kPerWord, shift + words, [](std::uint64_t& next, std::uint64_t rest) {
      if constexpr (kConcurrent) {
        std::atomic_ref(next).fetch_or(rest, std::memory_order_relaxed);
      } else {
        next |= rest;
      }
    });
  }
  return true;
}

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
  if (!young) heap_.remembered.clear(chunks_);
  Push push{*this, own_tracer_};
  for_each_root(heap_, young, push);
  const std::uint64_t roots = push.slots;
  if (young) {
    heap_.remembered.for_each_batch([&](auto entries) { for_each_remembered(heap_, entries, push); });
    heap_.remembered.clear(chunks_);
  }
  return roots;
}

unsigned Marker::trace() noexcept {
  trace_with(own_tracer_);
  const bool had_company = std::exchange(own_tracer_.has_company, false);
  own_tracer_.concurrent = false;
  return 1 + (had_company ? helpers_.dismiss() : 0);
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
    if (!task) return;
    count_work_alone(task->words.size() / 4);
    tracer.concurrent = tracer.has_company;
    Push push{*this, tracer};
    tracer.start(*task, push);
  }
}

void Marker::push_slots_beyond_bitmaps(Tracer& tracer, Address object, std::size_t words,
                                       const Layout& layout) noexcept {
  Push push{*this, tracer};
  visit_tail_slots(object, {0, words}, layout, heap_.world.decoder(), push);
  visit_callback_slots(object, layout, heap_.world.decoder(), push);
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
  Streak streak;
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
      __builtin_prefetch((next + kPrefetchReach).as());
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
    }
    if (!try_claim<kConcurrent>(mark_word, marks, shift, streak)) continue;
    ++streak.objects;
    if (!header.has(Header::kOld)) {
      __atomic_store_n(&object.as<tally_header>()->impl_bits, header.bits | streak.layout->old_flags, __ATOMIC_RELAXED);
    }

    streak.slots.visit_refs(object, push);
    if (streak.is_plain) continue;
    streak.slots.visit_values(object, decoder, push);
    if (has_slots_beyond_bitmaps(streak.words, *streak.layout)) [[unlikely]] {
      tracer.top = top;
      push_slots_beyond_bitmaps(tracer, object, streak.words, *streak.layout);
      top = tracer.top;
      if (tracer.concurrent != kConcurrent) break;
    }
  }

  streak.add_to(tracer.census);
  tracer.top = top;
  while (queued != taken) tracer.push(queue[--queued % kPrefetchDepth]);
  return taken;
}

}  // namespace tally
