// The functions of jit.h.

#include <tally/jit.h>

#include <cstddef>
#include <span>

#include "api/checks.h"
#include "api/structs.h"
#include "gc/barrier.h"
#include "gc/code_references.h"

namespace tally {
namespace {

template <bool kEncoded>
void barrier(tally_mutator* self, void* object, void* slot) {
  // Another thread may have stored to the slot since, and has then done a barrier of its own.
  std::uint64_t word = tally_load_value(slot);
  if (kEncoded) word = tally_impl_decode(&self->impl_decoder, word);
  if (!has_flag(Address::of(object), Header::kOld)) return;
  tally_impl_remember_if_young(self, object, Address::of(slot).bits + (kEncoded ? 1 : 0), word);
}

tally_status check_offsets(const tally_code& code, const std::size_t* offsets, std::size_t count) {
  if (count != 0 && offsets == nullptr) return fail(TALLY_ERROR_INVALID, "cannot track code: its offsets are null");
  for (const std::size_t offset : std::span(offsets, count)) {
    if (code.size >= kWordBytes && offset <= code.size - kWordBytes) continue;
    return fail(TALLY_ERROR_INVALID, "cannot track a reference at offset %zu: the block has %zu bytes", offset,
                code.size);
  }
  return TALLY_OK;
}

}  // namespace
}  // namespace tally

void tally_impl_jit_info_read(const tally_heap* heap, tally_jit_info* info, size_t info_size) {
  const tally_jit_info ours{
      .version = TALLY_IMPL_INLINE_VERSION,
      .cursor_offset = offsetof(tally_mutator, impl_cursor),
      .limit_offset = offsetof(tally_mutator, impl_limit),
      .young_start_offset = offsetof(tally_mutator, impl_young_start),
      .young_span_offset = offsetof(tally_mutator, impl_young_span),
      .stop_flag_offset = offsetof(tally_mutator, impl_stop_requested),
      .cursor_shift = TALLY_IMPL_COUNT_BITS,
      .max_small_size = TALLY_MAX_SMALL_SIZE,
      .header_size_shift = 8 * offsetof(tally_header, impl_size),
      .header_type_shift = 8 * offsetof(tally_header, type),
      .old_mask = TALLY_IMPL_OLD_BIT,
      .address_mask = heap->state.world.decoder().address_mask,
      .alloc = tally_impl_alloc_slow,
      .poll = tally_impl_poll_slow,
      .barrier = tally::barrier<false>,
      .barrier_value = tally::barrier<true>,
  };
  tally::copy_out(ours, info, info_size);
}

tally_status tally_impl_code_track(tally_mutator* self, tally_code* code, const tally_code_refs* given, size_t size) {
  using tally::fail;
  tally_heap& heap = *tally::running(self).heap;
  if (given == nullptr || tally::has_unknown_fields(given, size)) {
    return fail(TALLY_ERROR_INVALID, "cannot track code: its description is null, or needs a newer libtally");
  }
  if (code->chunk->space != &heap.non_heap.code) {
    return fail(TALLY_ERROR_INVALID, "cannot track code: the block belongs to another heap");
  }
  const tally_code_refs refs = tally::copy_in(given, size);
  if (tally::check_offsets(*code, refs.refs, refs.ref_count) != TALLY_OK ||
      tally::check_offsets(*code, refs.values, refs.value_count) != TALLY_OK ||
      (refs.owner != nullptr && !tally::is_object_of(self, refs.owner, "give code to"))) {
    return TALLY_ERROR_INVALID;
  }
  return heap.code_references.try_track(*code, refs) ? TALLY_OK : tally::fail_no_record("code reference");
}
