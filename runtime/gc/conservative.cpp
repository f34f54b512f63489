#include "gc/conservative.h"

#include "base/check.h"
#include "base/unchecked.h"
#include "gc/heap_state.h"

namespace tally {
namespace {

void expect_within(const MachineStack& stack) {
  if (stack.top >= stack.low && stack.top <= stack.high) return;
  die("a thread is on a stack that Tally does not know of: register it with tally_stack_new, and change stacks only in "
      "the `jump` of tally_stack_switch");
}

}  // namespace

ConservativeScan::ConservativeScan(HeapState& heap, tally_visitor& visitor) noexcept : heap_(heap), visitor_(visitor) {
  const tally_impl_chunk_map& chunks = heap.spaces.chunk_map().current_view();
  sought_ = {{chunks.first * kChunkBytes}, chunks.count * kChunkBytes};
  if (visitor.young && heap.spaces.young_humongous().empty())
    sought_ = heap.spaces.young_regions_range().value_or(kNowhere);
}

// Most words are ruled out by one comparison with a range that covers all that can matter.
void ConservativeScan::scan_words(ScannedRange range, void* fake_stack) noexcept {
  const Decoder decoder = heap_.world.decoder();
  const AddressRange sought = fake_stack != nullptr ? AddressRange{{}, AddressRange::kEverything} : sought_;
  const Address first{round_up(range.begin.bits, kWordBytes)};
  const std::size_t count = saturating_sub(range.end.bits, first.bits) / kWordBytes;
  words_ += count;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t word = load_unchecked((first + i * kWordBytes).as());
    if (!sought.contains({word & decoder.address_mask})) [[likely]]
      continue;
    look_at(word, fake_stack);
  }
}

[[gnu::noinline]] void ConservativeScan::look_at(std::uint64_t word, void* fake_stack) noexcept {
  const std::uintptr_t decoded = tally_impl_decode(&heap_.world.decoder(), word);
  Address address{decoded != 0 ? decoded : word};
  if (chunk_kind(heap_.spaces.chunk_map().current_view(), address) != ChunkKind::kOutside) {
    visitor_.visit(&visitor_, &address.bits, 1, false);
  } else if (fake_stack != nullptr) {
    const asan::Frame frame = asan::fake_frame_at(fake_stack, {word});
    scan_words({frame.begin, frame.end}, nullptr);
  }
}

void ConservativeScan::scan_stack(const MachineStack& stack) noexcept {
  if (!stack.top) return;
  expect_within(stack);
  scan_words({stack.top, stack.high}, stack.fake_stack);
}

void ConservativeScan::scan_roots() noexcept {
  for (MutatorState& mutator : heap_.world.mutators()) {
    ThreadStacks& thread = mutator.stacks;
    const MachineStack& carrier = thread.carrier->roots.machine;
    check(!carrier.is_scanned() || carrier.top, "a stopped thread has recorded its stack");
    scan_stack(thread.own.roots.machine);
    if (thread.copied_count != 0) {
      const Address copy = Address::of(thread.copied.data());
      scan_words({copy, copy + thread.copied_count * kWordBytes}, carrier.fake_stack);
    }
    if (thread.sought) visitor_.visit(&visitor_, &thread.sought.bits, 1, false);
  }
  for (const ScannedRange& range : heap_.scanned_ranges) scan_words(range, nullptr);
  heap_.stacks.for_each(visitor_.young, [&](const RootSet& set) {
    if (!Stacks::is_conditional(set)) scan_stack(set.machine);
  });
}

void record_for_leave(ThreadStacks& thread) noexcept {
  MachineStack& stack = thread.carrier->roots.machine;
  if (!stack.is_scanned()) return;
  Address top{};
  with_registers_saved(stack, [&] {
    expect_within(stack);
    top = stack.top;
    thread.copied_count = std::min(thread.copied.size(), (stack.high - top) / kWordBytes);
    for (std::size_t i = 0; i < thread.copied_count; ++i)
      thread.copied[i] = load_unchecked((top + i * kWordBytes).as());
  });
  stack.top = top;
}

}  // namespace tally
