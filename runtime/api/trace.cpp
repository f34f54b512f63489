// The functions of trace.h.

#include <tally/trace.h>

#include <algorithm>
#include <string_view>

#include "api/structs.h"
#include "api/tracing.h"
#include "base/error.h"

namespace tally::trace {
namespace {

template <class Body>
void send_event(Recorder& recorder, const Body& body, std::string_view tail = {}, LossKind loss = LossKind::kOther) {
  if (Probe* const probe = recorder.probe()) probe->send(body, loss, tail);
}

std::uint64_t end_of(const void* start, std::size_t size) {
  return Address::of(start).bits + std::min(size, UINT64_MAX - Address::of(start).bits);
}

GuestWalker& walker_of(tally_backtrace* stack) { return *static_cast<GuestWalker*>(stack); }

}  // namespace
}  // namespace tally::trace

using tally::Address;
using tally::fail;
using tally::guarded;
namespace trace = tally::trace;

tally_status tally_trace_start(tally_heap* heap, const char* path, const tally_options* options) {
  if (path == nullptr || *path == '\0') return fail(TALLY_ERROR_INVALID, "cannot start a trace: its path is empty");
  return tally::tracing::start(*heap, path, options != nullptr ? options->trace.settings : heap->recorder.own_settings);
}

tally_status tally_trace_flush(tally_heap* heap) { return heap->recorder.flush(); }

tally_status tally_trace_stop(tally_heap* heap) {
  const tally_status status = heap->recorder.stop();
  tally::tracing::divert_spaces(*heap);
  return status;
}

bool tally_trace_is_running(const tally_heap* heap) { return heap->recorder.is_running(); }

void tally_trace_teardown(tally_heap* heap) { heap->recorder.teardown(); }
void tally_trace_vm_collects(tally_heap* heap) { heap->recorder.note_vm_collects(); }
void tally_trace_vm_collected(tally_heap* heap) {
  trace::send_event(heap->recorder, trace::Mark{trace::Record::kVmCollection});
}

void tally_trace_forget(tally_heap* heap, const void* block) {
  heap->recorder.note_free({Address::of(block).bits}, trace::FreeCause::kVm);
}

tally_status tally_trace_suppress(tally_heap* heap, const char* line) {
  const std::string_view text = trace::name_from(line);
  if (text.empty() || line[text.size()] != '\0') {
    return fail(TALLY_ERROR_INVALID, "a suppression has from 1 to %u bytes", TALLY_TRACE_MAX_NAME);
  }
  return guarded([&] { heap->recorder.suppress(text); });
}

tally_status tally_impl_trace_stacks_set(tally_heap* heap, const tally_backtrace_source* source, size_t size) {
  if (source != nullptr && tally::has_unknown_fields(source, size)) {
    return fail(TALLY_ERROR_INVALID, "the source of stacks sets a field that needs a newer libtally");
  }
  trace::Probe* const probe = heap->recorder.any_probe();
  if (probe == nullptr) return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of memory: no room for a source of stacks");
  probe->set_source(source != nullptr ? tally::copy_in(source, size) : tally_backtrace_source{});
  return TALLY_OK;
}

bool tally_impl_backtrace_add(tally_backtrace* stack, const tally_frame* frame, size_t size) {
  if (frame != nullptr) trace::walker_of(stack).add(tally::copy_in(frame, size));
  return stack->room != 0;
}

bool tally_backtrace_add_known(tally_backtrace* stack, uint64_t key) {
  return trace::walker_of(stack).try_add_known(key);
}

void tally_backtrace_forget_keys(tally_backtrace* stack) { trace::walker_of(stack).forget_keys(); }

tally_status tally_trace_name_code(const tally_code* code, size_t offset, size_t size, const char* name) {
  if (size == 0 || offset > code->size || size > code->size - offset) {
    return fail(TALLY_ERROR_INVALID, "cannot name %zu bytes at offset %zu: the block has %zu", size, offset,
                code->size);
  }
  return guarded([&] {
    const std::uint64_t start = (code->executable() + offset).bits;
    trace::Recorder::of(code->chunk->space->backing().books).name_code(start, start + size, trace::name_from(name));
  });
}

size_t tally_trace_owner_push(tally_heap* heap, const char* label) {
  trace::Probe* const probe = heap->recorder.any_probe();
  return probe != nullptr ? probe->push_owner(trace::name_from(label)) : 0;
}

void tally_trace_owner_pop(tally_heap* heap, size_t depth) {
  if (trace::Probe* const probe = heap->recorder.any_probe()) probe->pop_owners(depth);
}

void tally_trace_owner_set(tally_heap* heap, const void* address, const char* label) {
  trace::Probe* const probe = heap->recorder.probe();
  if (probe == nullptr) return;
  const std::size_t depth = label != nullptr ? probe->push_owner(trace::name_from(label)) : SIZE_MAX;
  probe->send_owner(Address::of(address).bits);
  probe->pop_owners(depth);
}

void tally_trace_step(tally_heap* heap, const char* label) {
  trace::send_event(heap->recorder, trace::Mark{trace::Record::kStep}, trace::name_from(label));
}

void tally_trace_access(tally_heap* heap, const void* address, size_t size, tally_access access) {
  if (size == 0) return;
  trace::send_event(heap->recorder, trace::Accessed{Address::of(address).bits, trace::end_of(address, size),
                                                    access == TALLY_ACCESS_WRITE});
}

bool tally_impl_trace_find(tally_heap* heap, const void* address, tally_block_info* out, size_t size) {
  tally_block_info info;
  const bool is_found = heap->recorder.try_find(Address::of(address).bits, info);
  tally::copy_out(info, out, size);
  return is_found;
}

tally_trace_pool* tally_trace_pool_register(tally_heap* heap, const char* name, tally_space space) {
  if (trace::name_from(name).empty() || static_cast<unsigned>(space) >= TALLY_SPACE_METADATA) {
    fail(TALLY_ERROR_INVALID, "a named pool needs a name, and any space but `metadata`");
    return nullptr;
  }
  tally_trace_pool* pool = nullptr;
  guarded([&] { pool = &heap->recorder.pool_named(trace::name_from(name), space); });
  return pool;
}

void tally_trace_pool_alloc(tally_trace_pool* pool, const void* block, size_t size, tally_type label) {
  constexpr std::size_t kAddressSpaceBytes = std::size_t{1} << 48;
  trace::Probe* const probe = pool != nullptr && size <= kAddressSpaceBytes ? pool->recorder.probe() : nullptr;
  if (probe == nullptr || !probe->samples(pool->space, size)) return;
  const tally_type type = pool->recorder.has_type(label) ? label : 0;
  probe->record(trace::Caller::here(),
                {pool->space, {Address::of(block).bits, pool->realm}, size, type, trace::Reclaimer::kHand, pool->name});
}

void tally_trace_pool_free(tally_trace_pool* pool, const void* block) {
  if (pool != nullptr) pool->recorder.note_free({Address::of(block).bits, pool->realm}, trace::FreeCause::kVm);
}

void tally_trace_pool_reset(tally_trace_pool* pool, const void* start, size_t size) {
  if (pool == nullptr) return;
  trace::send_event(pool->recorder, trace::RangeFreed{Address::of(start).bits, trace::end_of(start, size), pool->realm},
                    {}, trace::LossKind::kFree);
}
