#include "api/out_of_memory.h"

#include <unwind.h>

#include <algorithm>
#include <mutex>

#include "api/heap.h"

namespace tally {
namespace {

constexpr std::uint32_t kMostFutileAttempts = 8;

// The last handler call of this thread that has not returned. It may have been unwound: a `longjmp` leaves no sign.
constinit thread_local struct OpenCall {
  Address frame{}, return_address{};
} open_call;

bool is_in_handler() {
  if (!open_call.frame) return false;
  const auto look = [](_Unwind_Context* context, void* found) {
    *static_cast<bool*>(found) = _Unwind_GetIP(context) == open_call.return_address.bits;
    // The caller's stack pointer lies just above the frame, or above its locals where those come first.
    const bool is_past = Address{_Unwind_GetCFA(context)} > open_call.frame + kKiB;
    return *static_cast<bool*>(found) || is_past ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  bool found = false;
  _Unwind_Backtrace(look, &found);
  return found;
}

[[gnu::noinline]] bool call(Callback<tally_oom_fn> handler, const tally_oom_info& info) {
  open_call = {Address::of(__builtin_frame_address(0)), Address::of(__builtin_return_address(0))};
  const bool again = handler.function(&info, handler.data);
  open_call = {};
  return again;
}

}  // namespace

void OomHandler::set(Callback<tally_oom_fn> handler) noexcept {
  const std::scoped_lock lock(mutex_);
  handler_ = handler;
}

Callback<tally_oom_fn> OomHandler::get() noexcept {
  const std::scoped_lock lock(mutex_);
  return handler_;
}

bool OomHandler::ask(MutatorState& self, tally_type type, std::size_t bytes, Attempts& attempts) {
  const Callback<tally_oom_fn> handler = get();
  if (handler.function == nullptr || is_in_handler()) return false;
  const tally_stats stats = self.heap->state.books.snapshot();
  const std::uint64_t room = stats.limit_bytes - stats.total.footprint_bytes;
  attempts.futile = attempts.count == 0 || room > attempts.most_room ? 0 : attempts.futile + 1;
  attempts.most_room = std::max(attempts.most_room, room);
  if (attempts.futile == kMostFutileAttempts) return false;
  const tally_oom_info info{self.heap,        &self, type, ++attempts.count, bytes, stats.total.committed_bytes,
                            stats.limit_bytes};
  return call(handler, info);
}

}  // namespace tally
