#include "gc/safepoints.h"

#include <memory>

#include "base/race_point.h"

namespace tally {

// Gives the state that `change` was applied to.
template <class Change>
Safepoints::State Safepoints::update(Change change) noexcept {
  State before = state_.load();
  for (;;) {
    State after = before;
    change(after);
    race_point(RacePoint::kSafepoint);
    if (state_.compare_exchange_weak(before, after)) break;
  }
  race_point(RacePoint::kSafepoint);
  return before;
}

// With more threads than CPUs, a spinner may be keeping the thread that it waits for off one.
int Safepoints::spins_for(State state) const noexcept {
  return static_cast<unsigned>(state.running + state.parked) <= cpus_ ? Waiter::kSpins : 0;
}

void Safepoints::wait_out_stop(unsigned joining) noexcept {
  const State before = update([&](State& state) {
    state.running += joining;
    if (state.stopping == 0) return;
    --state.running;
    ++state.parked;
  });
  if (before.stopping == 0) return;
  if (before.running + joining == 2) alone_.wake_all();
  resumed_.wait_until(spins_for(before), [&] { return state_.load().stops != before.stops; });
}

void Safepoints::leave() noexcept {
  const State before = update([](State& state) { --state.running; });
  if (before.stopping != 0 && before.running == 2) alone_.wake_all();
}

bool Safepoints::try_begin_stop() noexcept {
  return update([](State& state) { state.stopping = 1; }).stopping == 0;
}

bool Safepoints::try_enter_alone() noexcept {
  const State before = update([](State& state) {
    if (state.running == 0) state.running = state.stopping = 1;
  });
  return before.running == 0;
}

void Safepoints::forget_threads() noexcept {
  state_.store({});
  std::construct_at(&alone_);
  std::construct_at(&resumed_);
}

void Safepoints::wait_until_alone() noexcept {
  alone_.wait_until(spins_for(state_.load()), [&] { return state_.load().running == 1; });
}

void Safepoints::end_stop() noexcept {
  update([](State& state) {
    state.running += state.parked;
    state.parked = 0;
    state.stopping = 0;
    ++state.stops;
  });
  resumed_.wake_all();
}

}  // namespace tally
