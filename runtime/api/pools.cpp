// The functions of pool.h.

#include "api/pools.h"

#include <tally/pool.h>

#include <bit>
#include <cinttypes>

#include "api/heap.h"
#include "api/tracing.h"
#include "base/error.h"

namespace tally {
namespace {

using Seat = BlockPool::Seat;

[[gnu::cold]] void fail_to_allocate(const BlockPool& pool, std::size_t size) {
  fail(TALLY_ERROR_OUT_OF_MEMORY,
       "out of memory: no room for %zu bytes in the %s space, with %" PRIu64 " bytes committed of a limit of %" PRIu64,
       size, tally_space_name(pool.space()), pool.books().committed(), pool.books().limit());
}

[[gnu::cold]] bool try_learn_label(BlockPool& pool, Seat& seat, std::size_t size, tally_type label) {
  if (label > pool.owner().label_count()) {
    fail(TALLY_ERROR_INVALID, "the label %" PRIu32 " is not a type of this heap", label);
    return false;
  }
  if (pool.try_learn_labels(seat)) return true;
  fail_to_allocate(pool, size);
  return false;
}

// Runs `allocate(seat)`, which gives a block or null, on a seat that can count `label`.
template <class Allocate>
void* allocate_or_fail(tally_pool* handle, std::size_t size, tally_type label, Allocate allocate) {
  auto& pool = static_cast<BlockPool&>(*handle);
  return pool.with_seat([&](Seat& seat) -> void* {
    if (label != 0 && label >= seat.label_count && !try_learn_label(pool, seat, size, label)) return nullptr;
    void* block = allocate(seat);
    if (block == nullptr) fail_to_allocate(pool, size);
    return block;
  });
}

[[gnu::noinline]] void* allocate_plainly(tally_pool* pool, std::size_t size, std::size_t alignment, tally_type label) {
  return allocate_or_fail(pool, size, label, [=](Seat& seat) { return seat.try_allocate(size, alignment, label); });
}

[[gnu::noinline]] void* reallocate_plainly(tally_pool* pool, void* block, std::size_t old_size, std::size_t size,
                                           tally_type label) {
  return allocate_or_fail(pool, size, label,
                          [=](Seat& seat) { return seat.try_reallocate(block, old_size, size, label); });
}

// Each step from the API's functions to the next two is a jump, so that their caller is the VM.

[[gnu::noinline]] void* allocate_watched(tally_pool* pool, std::size_t size, std::size_t alignment, tally_type label) {
  tracing::PoolSample sample(*static_cast<BlockPool*>(pool), trace::Caller::here());
  void* const block = allocate_or_fail(pool, size, label, [&](Seat& seat) {
    return sample.count(seat, seat.try_allocate(size, alignment, label), size);
  });
  if (block != nullptr) sample.record(block, size, label);
  return block;
}

[[gnu::noinline]] void* reallocate_watched(tally_pool* handle, void* old_block, std::size_t old_size, std::size_t size,
                                           tally_type label) {
  auto& pool = static_cast<BlockPool&>(*handle);
  tracing::PoolSample sample(pool, trace::Caller::here());
  void* const block = allocate_or_fail(handle, size, label, [&](Seat& seat) {
    return sample.count(seat, seat.try_begin_reallocate(old_block, old_size, size, label), size);
  });
  if (block == nullptr) return nullptr;
  sample.record(block, size, label, old_block);
  if (block != old_block) pool.with_seat([=](Seat& seat) { seat.end_reallocate(old_block, old_size); });
  return block;
}

[[gnu::noinline]] void free_diverted(Seat& seat, void* block, std::size_t size) {
  if (seat.sampled->may_hold(Address::of(block).bits)) return tally_impl_pool_free_slow(&seat.pool, block, size);
  seat.release_diverted(block, size);
}

[[gnu::always_inline]] inline void* allocate_block(tally_pool* pool, std::size_t size, std::size_t alignment,
                                                   tally_type label) {
  const bool is_seen = static_cast<BlockPool*>(pool)->concerns_watch(nullptr, size);
  return is_seen ? allocate_watched(pool, size, alignment, label) : allocate_plainly(pool, size, alignment, label);
}

}  // namespace
}  // namespace tally

using tally::BlockPool;
using tally::fail;
using tally::Seat;

tally_pool* tally_pool_open(tally_heap* heap, tally_space space) {
  BlockPool* pool = heap->pools.find(space);
  if (pool == nullptr) {
    fail(TALLY_ERROR_INVALID, "tally_pool_open: the space must be TALLY_SPACE_MANUAL or TALLY_SPACE_INTERNAL");
    return nullptr;
  }
  const char* problem = nullptr;
  const tally::Mimalloc* mimalloc = tally::Mimalloc::try_load(problem);
  if (mimalloc == nullptr) {
    fail(TALLY_ERROR_IO, "the %s space needs mimalloc, which did not load: %s", tally_space_name(space), problem);
    return nullptr;
  }
  if (pool->try_open(*mimalloc)) return pool;
  fail(TALLY_ERROR_OUT_OF_MEMORY, "out of memory: no room to open the %s space", tally_space_name(space));
  return nullptr;
}

[[gnu::noinline]] void* tally_impl_pool_alloc_slow(tally_pool* pool, size_t size, tally_type label) {
  return tally::allocate_block(pool, size, TALLY_POOL_ALIGNMENT, label);
}

void* tally_impl_ledger_alloc(tally_pool* pool, size_t size, tally_type label, tally_impl_ledger* ledger) {
  void* block = static_cast<Seat*>(ledger)->try_allocate_on_credit(size, label);
  return block != nullptr ? block : tally_impl_pool_alloc_slow(pool, size, label);
}

void tally_impl_ledger_free(tally_impl_ledger* ledger, void* block, size_t size) {
  Seat& seat = *static_cast<Seat*>(ledger);
  if (seat.is_diverted()) return tally::free_diverted(seat, block, size);
  seat.release_past_full_lists(block, size);
}

void* tally_pool_alloc_aligned(tally_pool* pool, size_t size, size_t alignment, tally_type label) {
  if (!std::has_single_bit(alignment) || alignment > TALLY_POOL_MAX_ALIGNMENT) {
    fail(TALLY_ERROR_INVALID, "the alignment %zu is not a power of two up to %u", alignment, TALLY_POOL_MAX_ALIGNMENT);
    return nullptr;
  }
  return tally::allocate_block(pool, size, alignment, label);
}

void* tally_pool_realloc(tally_pool* pool, void* block, size_t old_size, size_t new_size, tally_type label) {
  if (block == nullptr) return tally_pool_alloc(pool, new_size, label);
  if (static_cast<BlockPool*>(pool)->concerns_watch(block, new_size))
    return tally::reallocate_watched(pool, block, old_size, new_size, label);
  return tally::reallocate_plainly(pool, block, old_size, new_size, label);
}

[[gnu::noinline]] void tally_impl_pool_free_slow(tally_pool* pool, void* block, size_t size) {
  tally_pool_free_aligned(pool, block, size, TALLY_POOL_ALIGNMENT);
}

void tally_pool_free_aligned(tally_pool* pool, void* block, size_t size, size_t alignment) {
  if (block == nullptr) return;
  auto& blocks = static_cast<BlockPool&>(*pool);
  if (blocks.is_watched()) {
    tally::trace::Recorder::of(blocks.books())
        .note_free({tally::Address::of(block).bits}, tally::trace::FreeCause::kVm);
  }
  blocks.with_seat([=](Seat& seat) { seat.release(block, size, alignment); });
}

void tally_pool_trim(tally_pool* pool) {
  static_cast<BlockPool*>(pool)->with_seat([](Seat& seat) { seat.trim(); });
}
