#include "api/tracing.h"

#include <string_view>

#include "base/error.h"

namespace tally::tracing {
namespace {

using trace::BlockKey;
using trace::Probe;
using trace::Recorder;

constexpr std::uint64_t kNoticeBytes = 2 * kKiB;

// The calling thread's probe, if this block is sampled.
Probe* sampling_probe(const Books& books, tally_space space, std::size_t size) {
  Probe* const probe = Recorder::of(books).probe();
  return probe != nullptr && probe->samples(space, size) ? probe : nullptr;
}

bool has_space(const trace::Session& session, tally_space space) {
  return session.queue != nullptr && (session.settings.spaces & trace::bit_of(space)) != 0;
}

void divert_stacks(Recorder& recorder, BumpSpace& space) {
  space.set_watched([&] { return has_space(recorder.session(), space.kind()); });
}

}  // namespace

tally_status start(tally_heap& heap, std::string_view path, const trace::Settings& settings,
                   const char* flag) noexcept {
  const tally_status status = guarded([&] { return heap.recorder.start(path, settings, flag); });
  divert_spaces(heap);
  return status;
}

void divert_pool(BlockPool& pool) noexcept {
  pool.set_watch([&]() -> BlockPool::Watch {
    const trace::Session session = Recorder::of(pool.books()).session();
    if (!has_space(session, pool.space())) return {};
    return {true, session.settings.sample_bytes != 0 ? &session.queue->sampled : nullptr};
  });
}

void divert_spaces(tally_heap& heap) noexcept {
  heap.state.world.empty_buffers();
  for (const tally_space space : {TALLY_SPACE_MANUAL, TALLY_SPACE_INTERNAL}) divert_pool(*heap.pools.find(space));
  for (BumpSpace* space : {&heap.non_heap.compiler, &heap.non_heap.frames}) divert_stacks(heap.recorder, *space);
}

// The stack comes first: the callback may collect, and a new object is not ready for that.
Address allocate_object(MutatorState& self, const Allocator::Request& request, const trace::Caller& caller,
                        Address (*allocate)(MutatorState&, const Allocator::Request&)) noexcept {
  constexpr std::uint32_t kCollectedBits = (1U << kCollectedSpaces) - 1;
  Recorder& recorder = self.heap->recorder;
  Probe* const probe = recorder.probe();
  if (probe == nullptr || (probe->settings().spaces & kCollectedBits) == 0) return allocate(self, request);

  const bool samples = probe->settings().sample_bytes != 0;
  const tally_space space = request.space();
  const bool is_sampled = probe->is_due(probe->objects, samples ? self.counters.total().bytes : 0, request.bytes) &&
                          probe->settings().covers(space, request.bytes);
  const std::uint32_t session = probe->session();
  const bool has_stack = is_sampled && probe->take_stack(caller, request.type);
  const Address object = allocate(self, request);
  // Another trace may have begun meanwhile, whose start has emptied the buffer too early.
  const bool goes_on = object && probe->try_join() && probe->session() == session;
  if (goes_on && is_sampled) {
    recorder.record_object(*probe, {space, {object.bits}, request.bytes, request.type, trace::Reclaimer::kCollector},
                           has_stack);
  }
  if (!goes_on) probe->objects = {};
  self.shorten_buffer(samples ? saturating_sub(probe->objects.due_at, self.counters.total().bytes) : 0);
  return object;
}

void note_bump(BumpStack& stack, Address start, std::size_t taken, const trace::Caller& caller) noexcept {
  const tally_space space = stack.space().kind();
  Recorder& recorder = Recorder::of(stack.space().backing().books);
  if (!recorder.is_running()) return divert_stacks(recorder, stack.space());  // As in a PoolSample.
  Probe* const probe = sampling_probe(stack.space().backing().books, space, taken);
  if (probe == nullptr) return;
  // Before the stack is taken, as the callback may allocate here too.
  if (!stack.try_watch_newest(start)) return probe->count_loss(trace::LossKind::kAllocation);
  probe->record(caller, {space, {start.bits}, taken});
}

void note_code(const tally_code& code, const trace::Caller& caller) noexcept {
  if (Probe* const probe = sampling_probe(code.chunk->space->backing().books, TALLY_SPACE_CODE, code.size)) {
    probe->record(caller, {TALLY_SPACE_CODE, {code.executable().bits}, code.size});
  }
}

void note_code_free(const tally_code& code) noexcept {
  Recorder& recorder = Recorder::of(code.chunk->space->backing().books);
  recorder.name_code(code.executable().bits, code.executable().bits + code.size, {});
  recorder.note_free({code.executable().bits}, trace::FreeCause::kVm);
}

void note_tie(tally_heap& heap, const tally_external& tie, const trace::Caller& caller) noexcept {
  if (Probe* const probe = sampling_probe(heap.state.books, TALLY_SPACE_EXTERNAL, tie.bytes)) {
    probe->record(caller, {TALLY_SPACE_EXTERNAL,
                           {Address::of(&tie).bits, BlockKey::kExternal},
                           tie.bytes,
                           tally_type_of(tie.object.as()),
                           trace::Reclaimer::kCollector});
  }
}

void note_untie(tally_heap& heap, const tally_external& tie, trace::FreeCause cause) noexcept {
  heap.recorder.note_free({Address::of(&tie).bits, BlockKey::kExternal}, cause);
}

PoolSample::PoolSample(BlockPool& pool, const trace::Caller& caller) noexcept
    : pool_(pool), caller_(caller), probe_(Recorder::of(pool.books()).probe()) {
  if (probe_ == nullptr) [[unlikely]]
    divert_pool(pool);  // A writer that fails cannot do this itself.
}

bool PoolSample::count_sampled(BlockPool::Seat& seat, std::size_t size) noexcept {
  const bool is_due = probe_->is_due(seat.countdown, seat.allocated_bytes() - size, size);
  const std::uint64_t due_at = seat.countdown.due_at;
  is_near_ = due_at - seat.allocated_bytes() <= kNoticeBytes;
  seat.move_trap(is_near_ || !probe_->wants_notice() ? due_at : due_at - kNoticeBytes);
  return is_due;
}

void PoolSample::record(const void* block, std::size_t size, tally_type label, const void* old_block) noexcept {
  if (probe_ == nullptr) return;
  const std::uint64_t address = Address::of(block).bits;
  if (const std::uint64_t from = Address::of(old_block).bits; from != 0 && probe_->may_have(from)) {
    probe_->send(trace::Resized{from, address, size}, trace::LossKind::kFree);
  }
  const tally_space space = pool_.space();
  if (is_due_ && probe_->settings().covers(space, size)) {
    probe_->record(caller_, {space, {address}, size, label, Recorder::of(pool_.books()).reclaimer_of(space)});
  }
  probe_->give_notice(is_near_);
}

}  // namespace tally::tracing
