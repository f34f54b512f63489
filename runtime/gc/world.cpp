#include "gc/world.h"

#include <unistd.h>

#include "base/check.h"
#include "base/membarrier.h"
#include "base/race_point.h"
#include "gc/conservative.h"
#include "gc/descriptions.h"

namespace tally {

World::World(Books& books, Metadata& metadata, ChunkMap& chunk_map, unsigned cpus) noexcept
    : books_(books),
      metadata_(metadata),
      chunk_map_(chunk_map),
      decoder_(decoder_of(kDefaultEncoding)),
      safepoints_(cpus) {}

World::~World() {
  for (auto* list : {&mutators_, &spare_}) list->drain([&](MutatorState& mutator) { metadata_.destroy(mutator); });
}

bool World::try_set_decoder(const Decoder& decoder) noexcept {
  const std::scoped_lock lock(lists_);
  if (!ever_attached_) decoder_ = decoder;
  return !ever_attached_;
}

bool World::has_had_mutators() noexcept {
  const std::scoped_lock lock(lists_);
  return ever_attached_;
}

MutatorState* World::try_attach(tally_heap* heap) noexcept {
  safepoints_.enter();
  race_point(RacePoint::kAttach);
  const std::scoped_lock lock(lists_);
  MutatorState* self = mutators_.pop_first(SIZE_MAX, [](const MutatorState& mutator) { return !mutator.attached(); });
  if (self == nullptr) {
    self = spare_.empty() ? metadata_.try_create<MutatorState>(heap, metadata_) : spare_.pop_front();
    if (self == nullptr) {
      safepoints_.leave();
      return nullptr;
    }
    books_.add_thread(self->counters);
    self->reported_bytes = self->last_forced_object = 0;
  }
  mutators_.push_front(*self);
  ever_attached_ = true;
  self->thread = std::this_thread::get_id();
  self->kernel_id = gettid();
  self->impl_decoder = decoder_;
  self->impl_young_start = young_start_.bits;
  self->impl_young_span = young_span_.load(std::memory_order_relaxed);  // Relaxed: it changes under this lock.
  self->impl_chunks = chunk_map_.view();
  ThreadCounters::begin_inline_stores();  // It may carry on in another thread's buffer.
  race_point(RacePoint::kAttach);
  // A stop that began before this record was listed has not flagged it, and is waiting for this thread.
  if (safepoints_.stopping()) self->request_stop();
  return self;
}

MutatorState* World::mutator_of_this_thread() noexcept {
  const std::scoped_lock lock(lists_);
  for (MutatorState& mutator : mutators_) {
    if (mutator.thread == std::this_thread::get_id()) return &mutator;
  }
  return nullptr;
}

// The stack itself stays known, for the frames of the thread's destructors.
void World::drop_frames(MutatorState& self) noexcept {
  const auto no_collection = exclude_collection();
  MachineStack& stack = self.stacks.own.roots.machine;
  const MachineStack emptied{.low = stack.low, .high = stack.high, .top = self.left ? stack.high : Address{}};
  self.drop_roots();
  stack = emptied;
}

void World::detach(MutatorState& self) noexcept {
  {
    const auto no_collection = exclude_collection();  // If this thread has left, one may be reading its roots.
    self.drop_roots();
  }
  race_point(RacePoint::kDetach);
  if (self.left) enter(self);
  {
    const std::scoped_lock lock(lists_);
    self.thread = {};
  }
  race_point(RacePoint::kDetach);
  safepoints_.leave();
}

void World::leave(MutatorState& self) noexcept {
  if (self.left) die("tally_leave was called twice with no tally_enter between");
  self.left_roots.save(self.impl_roots);
  self.left.store(true, std::memory_order_relaxed);
  record_for_leave(self.stacks);
  safepoints_.leave();
}

void World::enter(MutatorState& self) noexcept {
  if (!self.left) die("tally_enter was called with no tally_leave before it");
  self.left.store(false, std::memory_order_relaxed);
  safepoints_.enter();
  self.left_roots.clear();
  self.stacks.carrier->roots.machine.top = {};
  self.stacks.copied_count = 0;
}

// The gate comes last: a fork that has seen this thread asleep counts on it to go no further.
void World::park() noexcept {
  safepoints_.park_if_stopping();
  const fork_gate::Pass after_any_fork;
}

void World::admit_young(Address address) noexcept {
  // Acquire, with the release below: a span of everything means that every mutator's copy has been widened.
  if (AddressRange{young_start_, young_span_.load(std::memory_order_acquire)}.contains(address)) return;
  const std::scoped_lock lock(lists_);
  for (MutatorState& mutator : mutators_) {
    // Relaxed: whatever hands another thread the young object also hands it this.
    std::atomic_ref(mutator.impl_young_span).store(AddressRange::kEverything, std::memory_order_relaxed);
  }
  young_span_.store(AddressRange::kEverything, std::memory_order_release);
}

void World::empty_buffers() noexcept {
  const std::scoped_lock lock(lists_);
  fence_mutators();
  for (MutatorState& mutator : mutators_) mutator.empty_buffer();
}

void World::fence_mutators() const noexcept {
  for (const MutatorState& mutator : mutators_) {
    if (mutator.is_another_threads()) return fence_all_threads();
  }
}

void World::set_young_range(AddressRange range) noexcept {
  young_start_ = range.start;
  young_span_.store(range.span, std::memory_order_relaxed);  // Relaxed: the safepoint orders it.
  for (MutatorState& mutator : mutators_) {
    mutator.impl_young_start = range.start.bits;
    mutator.impl_young_span = range.span;
  }
}

bool World::try_stop(MutatorState& self) noexcept {
  if (!try_halt_others(self)) return false;
  retire_mutators();
  return true;
}

void World::pause(MutatorState& self) noexcept {
  while (!try_halt_others(self)) {
  }
  for (MutatorState& mutator : mutators_) mutator.seal();
}

bool World::try_halt_others(MutatorState& self) noexcept {
  if (self.left) die("a mutator allocated or collected between tally_leave and tally_enter");
  if (!safepoints_.try_begin_stop()) {
    park();
    return false;
  }
  {
    const std::scoped_lock lock(lists_);
    for (MutatorState& mutator : mutators_) {
      if (&mutator != &self) mutator.request_stop();
    }
  }
  safepoints_.wait_until_alone();
  collecting_.lock();
  return true;
}

bool World::try_stop_as_visitor() noexcept {
  if (!safepoints_.try_enter_alone()) return false;
  collecting_.lock();
  retire_mutators();
  return true;
}

void World::retire_mutators() noexcept {
  const std::scoped_lock lock(lists_);
  allocating_ = 0;
  mutators_.drain([&](MutatorState& mutator) {
    if (mutator.objects.first_hole().end) ++allocating_;
    race_point(RacePoint::kRetire);
    mutator.retire();
    if (!mutator.attached()) books_.remove_thread(mutator.counters);
    (mutator.attached() ? mutators_ : spare_).push_back(mutator);
  });
}

void World::resume() noexcept {
  const fork_gate::Pass no_fork;  // One would leave its flags for this stop to clear, which it has done already.
  collecting_.unlock();
  safepoints_.end_stop();
}

}  // namespace tally
