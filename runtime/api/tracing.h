// Where the API's slow paths meet the recorder.
//
// The inline paths know nothing of tracing. While a trace runs, each is made to fail where the recorder must look: a
// mutator's limit is lowered to its next sample, a pool's ledger overflows there and sends its frees out of line, and
// an arena has no room at all.
#pragma once

#include <string_view>

#include "api/heap.h"
#include "trace/recorder.h"

namespace tally::tracing {

// As the recorder's, and diverts the spaces.
[[nodiscard]] tally_status start(tally_heap& heap, std::string_view path, const trace::Settings& settings,
                                 const char* flag = nullptr) noexcept;
// After a trace has begun or ended. Any thread may call it at any time but in a collection.
void divert_spaces(tally_heap& heap) noexcept;

// Each of these is the traced form of a slow path.

// Runs `allocate`, which gives the object or null, and may collect.
[[nodiscard]] Address allocate_object(MutatorState& self, const Allocator::Request& request,
                                      const trace::Caller& caller,
                                      Address (*allocate)(MutatorState&, const Allocator::Request&)) noexcept;
// `taken` includes the padding before the block.
void note_bump(BumpStack& stack, Address start, std::size_t taken, const trace::Caller& caller) noexcept;
void note_code(const tally_code& code, const trace::Caller& caller) noexcept;
void note_code_free(const tally_code& code) noexcept;
void note_tie(tally_heap& heap, const tally_external& tie, const trace::Caller& caller) noexcept;
void note_untie(tally_heap& heap, const tally_external& tie, trace::FreeCause cause) noexcept;

// Follows what the recorder wants of this pool now.
void divert_pool(BlockPool& pool) noexcept;

// One allocation or reallocation in a pool that is watched.
class PoolSample {
 public:
  PoolSample(BlockPool& pool, const trace::Caller& caller) noexcept;

  // On the seat that has just given `block`, which may be null. Passes it on.
  void* count(BlockPool::Seat& seat, void* block, std::size_t size) noexcept {
    is_due_ =
        block != nullptr && probe_ != nullptr && (probe_->settings().sample_bytes == 0 || count_sampled(seat, size));
    return block;
  }
  // Afterwards, with no seat held. The block that it was resized from, if any, has not been let go yet.
  void record(const void* block, std::size_t size, tally_type label, const void* old_block = nullptr) noexcept;

 private:
  [[nodiscard]] bool count_sampled(BlockPool::Seat& seat, std::size_t size) noexcept;

  BlockPool& pool_;
  const trace::Caller caller_;
  trace::Probe* const probe_;
  bool is_due_ = false, is_near_ = true;
};

}  // namespace tally::tracing
