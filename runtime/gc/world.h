#pragma once

#include <mutex>

#include "base/fork_gate.h"
#include "base/linked_list.h"
#include "base/thread_state.h"
#include "gc/layout.h"
#include "gc/mutator.h"
#include "gc/safepoints.h"
#include "mem/address_range.h"
#include "mem/books.h"
#include "mem/metadata.h"

namespace tally {

// A heap's mutators, and the means to stop them.
class World {
 public:
  World(Books& books, Metadata& metadata, ChunkMap& chunk_map, unsigned cpus) noexcept;
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // Null when out of memory.
  [[nodiscard]] MutatorState* try_attach(tally_heap* heap) noexcept;
  // Null if it is not attached.
  [[nodiscard]] MutatorState* mutator_of_this_thread() noexcept;
  // For a thread whose frames are gone, though it may have left and a collection be under way.
  void drop_frames(MutatorState& self) noexcept;
  void detach(MutatorState& self) noexcept;
  void leave(MutatorState& self) noexcept;
  void enter(MutatorState& self) noexcept;
  void poll(MutatorState& self) noexcept {
    if (self.stop_requested()) [[unlikely]]
      park();
  }

  [[nodiscard]] bool has_had_mutators() noexcept;
  // False once a mutator has attached, since each keeps a copy.
  [[nodiscard]] bool try_set_decoder(const Decoder& decoder) noexcept;
  [[nodiscard]] const Decoder& decoder() const noexcept { return decoder_; }

  // The barrier skips targets outside a range, which is guessed anew in each collection. Call this before making
  // young objects in the region, or the humongous object, at `address`: a wrong guess gives way to all addresses.
  void admit_young(Address address) noexcept;
  // With the world stopped for a collection. The range covers whole regions.
  void set_young_range(AddressRange range) noexcept;

  // From any thread: sends each mutator's next allocation to the slow path. One that is leaving the slow path just now
  // sees what the caller stored before.
  void empty_buffers() noexcept;

  // Keeps collections out, for changes to what they read. Any thread may hold it, but must not wait for a safepoint.
  [[nodiscard]] std::unique_lock<Mutex> exclude_collection() noexcept { return std::unique_lock(collecting_); }

  // Stops every other mutator and retires all their buffers. If another thread was first, waits for its stop to end
  // and gives false.
  [[nodiscard]] bool try_stop(MutatorState& self) noexcept;
  // Stops them only to look at the heap: they keep their buffers.
  void pause(MutatorState& self) noexcept;
  void resume() noexcept;
  // A stop by a thread that is no mutator, only if every mutator has left. After `resume` that thread counts as
  // running until `end_visit`.
  [[nodiscard]] bool try_stop_as_visitor() noexcept;
  void end_visit() noexcept { safepoints_.leave(); }

  // The steps of a fork: see world_forks.cpp. The last says whether it dropped a mutator that was running.
  void divert_to_fork_gate() noexcept;
  void add_diverted(ThreadWait& wait) const noexcept;
  void after_fork_in_parent() noexcept;
  [[nodiscard]] bool after_fork_in_child() noexcept;

  // With the world stopped.
  [[nodiscard]] const LinkedList<MutatorState>& mutators() const noexcept { return mutators_; }
  // How many of them allocated in the stretch before this stop.
  [[nodiscard]] unsigned allocating_mutators() const noexcept { return allocating_; }

 private:
  // Stands in for the fence that `MutatorState::lend_buffer` leaves out.
  void fence_mutators() const noexcept;
  [[nodiscard]] bool try_halt_others(MutatorState& self) noexcept;
  void park() noexcept;
  void retire_mutators() noexcept;

  Books& books_;
  Metadata& metadata_;
  ChunkMap& chunk_map_;
  Decoder decoder_;
  alignas(kCacheLineBytes) Safepoints safepoints_;
  alignas(kCacheLineBytes) Mutex collecting_;
  Mutex lists_;  // Only running threads change the lists, so a stopped world reads them without it.
  LinkedList<MutatorState> mutators_;  // Attached, or detached since the last collection.
  LinkedList<MutatorState> spare_;     // Kept, since a reader of the books may still be looking at one.
  Address young_start_{};
  std::atomic<std::uintptr_t> young_span_ = AddressRange::kEverything;
  unsigned allocating_ = 0;
  bool ever_attached_ = false;
};

}  // namespace tally
