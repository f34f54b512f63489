// The functions of bump.h.

#include <tally/bump.h>

#include <bit>
#include <cinttypes>

#include "api/heap.h"
#include "api/no_room.h"
#include "api/tracing.h"

namespace tally {
namespace {

template <class Handle>
Handle* new_stack(BumpSpace& space, std::size_t max_depth) {
  if (const BumpStack* stack = space.try_create(max_depth == 0 ? UINT64_MAX : max_depth)) {
    return stack->handle().as<Handle>();
  }
  fail_no_room(space.backing().books, space.kind(), sizeof(BumpStack));
  return nullptr;
}

void free_stack(BumpStack& stack) { stack.space().destroy(stack); }

}  // namespace
}  // namespace tally

using tally::BumpStack;

tally_arena* tally_arena_new(tally_heap* heap) { return tally::new_stack<tally_arena>(heap->non_heap.compiler, 0); }

tally_frames* tally_frames_new(tally_heap* heap, size_t max_depth) {
  return tally::new_stack<tally_frames>(heap->non_heap.frames, max_depth);
}

void tally_arena_free(tally_arena* arena) {
  if (arena != nullptr) tally::free_stack(BumpStack::of(&arena->impl));
}

void tally_frames_free(tally_frames* frames) {
  if (frames != nullptr) tally::free_stack(BumpStack::of(&frames->impl));
}

size_t tally_frames_depth(const tally_frames* frames) { return BumpStack::of(&frames->impl).depth(); }

void* tally_impl_bump_alloc_slow(tally_impl_bump* bump, size_t size, size_t alignment) {
  BumpStack& stack = BumpStack::of(bump);
  const tally::Books& books = stack.space().backing().books;
  if (!std::has_single_bit(alignment) || alignment > books.limit()) {
    tally::fail(TALLY_ERROR_INVALID, "cannot align a block to %zu: that must be a power of two within the limit",
                alignment);
    return nullptr;
  }
  if (stack.depth() == stack.max_depth()) {
    tally::fail(TALLY_ERROR_OUT_OF_MEMORY, "stack overflow: the depth limit is %" PRIu64 " frames", stack.max_depth());
    return nullptr;
  }
  const BumpStack::Placed placed = size <= books.limit() ? stack.try_allocate(size, alignment) : BumpStack::Placed{};
  if (!placed.block) {
    tally::fail_no_room(books, stack.space().kind(), size);
  } else if (stack.space().is_watched()) {
    tally::tracing::note_bump(stack, placed.start, placed.bytes, tally::trace::Caller::here());
  }
  return placed.block.as();
}

void tally_impl_bump_rewind_slow(tally_impl_bump* bump, uint64_t top) { BumpStack::of(bump).rewind(top); }

void tally_impl_bump_pop_slow(tally_impl_bump* bump, const void* block) {
  BumpStack::of(bump).pop(tally::Address::of(block));
}
