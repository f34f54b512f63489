// The functions of object.h, alloc.h and store.h.

#include <tally/tally.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "api/checks.h"
#include "api/heap.h"
#include "api/structs.h"
#include "api/tracing.h"
#include "base/error.h"
#include "gc/barrier.h"
#include "gc/descriptions.h"

namespace tally {
namespace {

[[gnu::cold]] void explain_refusal(const HeapState& heap, tally_type type, std::size_t size) {
  if (!heap.types.has(type)) {
    fail(TALLY_ERROR_INVALID, "cannot allocate an object of type %" PRIu32 ": no such type is registered", type);
    return;
  }
  const char* name = heap.types.stats(type).name;
  const std::uint64_t limit = heap.books.limit();
  if (size < sizeof(tally_header)) {
    fail(TALLY_ERROR_INVALID, "cannot allocate a `%s` of %zu bytes: the size must include the 8-byte header", name,
         size);
  } else if (size > limit) {
    fail(TALLY_ERROR_OUT_OF_MEMORY, "out of memory: a `%s` of %zu bytes is larger than the limit of %" PRIu64 " bytes",
         name, size, limit);
  } else {
    const std::uint64_t available = heap.books.available(Draw::kOrdinary);
    fail(TALLY_ERROR_OUT_OF_MEMORY,
         "out of memory: no room for a `%s` of %zu bytes, with %" PRIu64 " of the limit's %" PRIu64 " bytes in use%s",
         name, size, heap.books.committed(), limit,
         available > size + size / 16 + kChunkBytes ? "; the OS refused more" : "");
  }
}

bool is_valid(const HeapState& heap, tally_type type, std::size_t size) {
  return heap.types.has(type) && size >= sizeof(tally_header);
}

// A stack points mostly to the newest objects, so a collection would walk the whole of a long row to find them. A trip
// through the slow path near the row's end leaves it a signpost.
[[gnu::noinline]] void leave_signpost(MutatorState& self, Address object) {
  constexpr std::size_t kLastStretchBytes = 2 * kKiB;
  if (!object || is_humongous(object)) return;
  self.heap->state.finder.note_start(object);
  const std::size_t room = self.objects.first_hole().room();
  if (room > 8 * kLastStretchBytes) self.shorten_buffer(room - kLastStretchBytes);
}

Address take(MutatorState& self, const Allocator::Request& request) {
  tally_heap& heap = *self.heap;
  const Address object = self.stacks.scanned_during([&] { return heap.allocator.try_allocate(self, request); });
  if (self.stacks.carrier->roots.machine.is_scanned()) [[unlikely]]
    leave_signpost(self, object);
  heap.idle.note_activity();
  return object;
}

void* try_allocate(tally_mutator* self, tally_type type, std::size_t size, bool zeroed, bool non_movable,
                   const trace::Caller& caller) {
  tally_heap& heap = heap_of(self);
  if (!is_valid(heap.state, type, size) || size > heap.state.books.limit()) [[unlikely]]
    return nullptr;
  const Allocator::Request request{type, tally_impl_round_size(size), zeroed, non_movable};
  MutatorState& mutator = running(self);
  if (heap.recorder.is_running()) return tracing::allocate_object(mutator, request, caller, take).as();
  const Address object = take(mutator, request);
  if (heap.recorder.is_running()) mutator.empty_buffer();  // A start in between did so too early.
  return object.as();
}

// The common reason for the slow path: a hole is used up, and the mutator's regions have more. It cannot collect.
[[gnu::always_inline]] inline void* try_allocate_in_holes(MutatorState& self, tally_type type, std::size_t size,
                                                          bool zeroed) {
  const trace::Recorder& recorder = self.heap->recorder;
  if (size > TALLY_MAX_SMALL_SIZE || !is_valid(self.heap->state, type, size) || !self.is_unwatched() ||
      recorder.is_running() || self.left.load(std::memory_order_relaxed)) {
    return nullptr;
  }
  const std::size_t bytes = tally_impl_round_size(size);
  self.recall_buffer();
  const Address object = self.objects.try_allocate_inline(bytes);
  if (!object) {
    self.close_buffer();  // A failed search has moved the allocator past it.
    return nullptr;
  }
  Header::make(type, bytes).write_to(object);
  self.lend_buffer(TALLY_SPACE_OBJECT, Count::one(bytes), UINT64_MAX);
  if (recorder.is_running()) self.empty_buffer();  // A start in between did so too early.
  if (zeroed) std::memset((object + kWordBytes).as(), 0, bytes - kWordBytes);
  return object.as();
}

// The handler may unwind through this.
[[gnu::cold, gnu::noinline]] void* allocate_after_refusal(tally_mutator* self, tally_type type, std::size_t size,
                                                          bool zeroed, bool non_movable, const trace::Caller& caller) {
  tally_heap& heap = heap_of(self);
  if (is_valid(heap.state, type, size)) heap.snapshots.write_if_due(MutatorState::of(self), "out-of-memory");
  for (OomHandler::Attempts attempts;;) {
    explain_refusal(heap.state, type, size);
    if (!is_valid(heap.state, type, size) || !heap.oom_handler.ask(MutatorState::of(self), type, size, attempts)) {
      return nullptr;
    }
    if (void* object = try_allocate(self, type, size, zeroed, non_movable, caller)) return object;
  }
}

// Inlined, so that its caller is the VM.
[[gnu::always_inline]] inline void* allocate(tally_mutator* self, tally_type type, std::size_t size, bool zeroed,
                                             bool non_movable) {
  const auto caller = trace::Caller::here();
  void* object = try_allocate(self, type, size, zeroed, non_movable, caller);
  return object != nullptr ? object : allocate_after_refusal(self, type, size, zeroed, non_movable, caller);
}

// Also pops when an out-of-memory handler throws.
class ScopedRoot {
 public:
  ScopedRoot(tally_mutator* self, void** variable) : self_(self) { tally_root_push(self_, &root_, variable); }
  ScopedRoot(const ScopedRoot&) = delete;
  ScopedRoot& operator=(const ScopedRoot&) = delete;
  ~ScopedRoot() { tally_root_pop(self_, &root_); }

 private:
  tally_mutator* self_;
  tally_root root_{};
};

void copy_slots(tally_mutator* self, void* object, void* to, const void* from, std::size_t count, bool encoded) {
  if (count == 0) return;
  std::memmove(to, from, count * kWordBytes);
  remember_range(heap_of(self).state, MutatorState::of(self), Address::of(object), static_cast<tally_word*>(to), count,
                 encoded);
}

void fill_slots(tally_mutator* self, void* object, void* to, std::uint64_t word, std::size_t count, bool encoded) {
  auto* const slots = static_cast<tally_word*>(to);
  for (std::size_t i = 0; i < count; ++i) slots[i] = word;
  const Address target{encoded ? tally_impl_decode(&self->impl_decoder, word) : word};
  if (is_young(heap_of(self).state, MutatorState::of(self), target)) {
    remember_range(heap_of(self).state, MutatorState::of(self), Address::of(object), slots, count, encoded);
  }
}

}  // namespace
}  // namespace tally

using tally::Address;
using tally::fail;

tally_type tally_impl_type_register(tally_heap* heap, const tally_type_info* given, size_t info_size) {
  const auto refuse = [](const char* name, const char* problem) {
    fail(TALLY_ERROR_INVALID, "cannot register the type `%.100s`: %s", name != nullptr ? name : "", problem);
    return tally_type{0};
  };
  if (given == nullptr) return refuse(nullptr, "its description is null");
  const tally_type_info info = tally::copy_in(given, info_size);
  if (tally::has_unknown_fields(given, info_size))
    return refuse(info.name, "it sets a field that needs a newer libtally");
  if (const char* problem = tally::problem_with(info)) return refuse(info.name, problem);

  tally::TypeTable& types = heap->state.types;
  const auto no_collection = heap->state.world.exclude_collection();
  if (types.count() == tally::TypeTable::kMostTypes) return refuse(info.name, "a heap has at most 1,048,576 types");
  const bool fits = heap->collector.try_fit_type(types.count() + 1);
  const tally_type type = fits ? types.try_add(info.name, tally::layout_of(info)) : 0;
  return type != 0 ? type : refuse(info.name, "out of memory");
}

tally_status tally_impl_encoding_set(tally_heap* heap, const tally_encoding* given, size_t encoding_size) {
  const auto refuse = [](const char* problem) {
    return fail(TALLY_ERROR_INVALID, "cannot set the encoding: %s", problem);
  };
  if (given == nullptr) return refuse("it is null");
  const tally_encoding encoding = tally::copy_in(given, encoding_size);
  if (tally::has_unknown_fields(given, encoding_size)) return refuse("it sets a field that needs a newer libtally");
  if (const char* problem = tally::problem_with(encoding)) return refuse(problem);
  if (!heap->state.world.try_set_decoder(tally::decoder_of(encoding))) {
    return refuse("a thread has already attached; set it before the first tally_attach");
  }
  return TALLY_OK;
}

void* tally_impl_alloc_slow(tally_mutator* self, tally_type type, size_t size, bool zeroed) {
  void* object = tally::try_allocate_in_holes(tally::MutatorState::of(self), type, size, zeroed);
  return object != nullptr ? object : tally::allocate(self, type, size, zeroed, false);
}

void* tally_alloc_non_movable(tally_mutator* self, tally_type type, size_t size) {
  return tally::allocate(self, type, size, true, true);
}

void* tally_resize(tally_mutator* self, void* object, size_t size) {
  const tally_type type = tally_type_of(object);
  const bool non_movable = tally::has_flag(Address::of(object), tally::Header::kNonMovable);
  // Fresh pages are zeros already, and stay out of memory until the VM uses them.
  const bool comes_zeroed = size > TALLY_MAX_SMALL_SIZE && size / 4 > tally_size_of(object);
  const tally::ScopedRoot root(self, &object);
  void* resized = non_movable || comes_zeroed ? tally::allocate(self, type, size, true, non_movable)
                                              : tally_alloc_uninit(self, type, size);
  if (resized == nullptr) return nullptr;

  const Address to = Address::of(resized);
  const size_t copied = std::min(tally_size_of(resized), tally_size_of(object));
  static_cast<tally_header*>(resized)->vm_bits = static_cast<tally_header*>(object)->vm_bits;
  std::memcpy((to + sizeof(tally_header)).as(), static_cast<tally_header*>(object) + 1, copied - sizeof(tally_header));
  if (!comes_zeroed) std::memset((to + copied).as(), 0, tally_size_of(resized) - copied);
  return resized;
}

void tally_impl_remember(tally_mutator* self, void* object, uintptr_t tagged_slot) {
  tally::heap_of(self).state.remembered.remember(tally::MutatorState::of(self).remembered, Address::of(object),
                                                 {tagged_slot});
}

void tally_impl_remember_if_young(tally_mutator* self, void* object, uintptr_t tagged_slot, uintptr_t target) {
  if (tally::is_young(tally::heap_of(self).state, tally::MutatorState::of(self), {target})) {
    tally_impl_remember(self, object, tagged_slot);
  }
}

void tally_copy(tally_mutator* self, void* object, void* to, const void* from, size_t count) {
  tally::copy_slots(self, object, to, from, count, false);
}

void tally_copy_values(tally_mutator* self, void* object, void* to, const void* from, size_t count) {
  tally::copy_slots(self, object, to, from, count, true);
}

void tally_fill(tally_mutator* self, void* object, void* to, const void* ref, size_t count) {
  tally::fill_slots(self, object, to, Address::of(ref).bits, count, false);
}

void tally_fill_values(tally_mutator* self, void* object, void* to, uint64_t value, size_t count) {
  tally::fill_slots(self, object, to, value, count, true);
}
