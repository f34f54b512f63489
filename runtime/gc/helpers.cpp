#include "gc/helpers.h"

#include <algorithm>

#include "base/race_point.h"

namespace tally {
namespace {

// Tracing is bound by memory, so more threads than this seldom pay unless asked for.
constexpr unsigned kMostThreadsByDefault = 8;

}  // namespace

Helpers::Helpers(HeapState& heap, SharedWork& work) noexcept
    : heap_(heap),
      work_(work),
      wanted_((heap.config.threads != 0 ? heap.config.threads : std::min(heap.cpus, kMostThreadsByDefault)) - 1) {}

Helpers::~Helpers() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  called_.notify_all();
  helpers_.drain([&](Helper& helper) {
    pthread_join(helper.thread, nullptr);
    heap_.metadata.destroy(helper);
  });
}

// The lock and the conditions may count threads that are gone.
void Helpers::forget() noexcept {
  helpers_.drain([&](Helper& helper) { heap_.metadata.destroy(helper); });
  std::construct_at(&mutex_);
  std::construct_at(&called_);
  std::construct_at(&finished_);
}

// Helpers are a luxury, so they leave half of the reserve alone, and a failure only means fewer of them.
void Helpers::start_missing() noexcept {
  const auto run = [](void* argument) -> void* {
    auto& helper = *static_cast<Helper*>(argument);
    pthread_setname_np(pthread_self(), "tally-gc");
    fork_gate::exempt_this_thread();
    helper.owner.serve(helper);
    return nullptr;
  };
  while (helpers_.size() < wanted_ &&
         heap_.books.available(Draw::kReserve) >= heap_.books.reserve() / 2 + sizeof(Helper)) {
    auto* helper = heap_.metadata.try_create<Helper>(*this);
    if (helper == nullptr) return;
    if (!heap_.os.try_start_thread(helper->thread, run, helper)) {
      heap_.metadata.destroy(*helper);
      return;
    }
    helpers_.push_front(*helper);
  }
}

bool Helpers::try_call(Job& job) noexcept {
  start_missing();
  if (helpers_.empty()) return false;
  {
    const std::scoped_lock lock(mutex_);
    for (Helper& helper : helpers_) helper.fit = helper.tracer.census.try_fit(heap_.types.count() + 1);
    job_ = &job;
    ++calls_;
  }
  called_.notify_all();
  return true;
}

unsigned Helpers::dismiss() noexcept {
  std::unique_lock lock(mutex_);
  job_ = nullptr;
  const unsigned joined = std::exchange(joined_, 0);
  lock.unlock();
  finished_.wait_until(Waiter::kSpins, [&] { return working_.load() == 0; });
  return joined;
}

void Helpers::serve(Helper& helper) noexcept {
  std::uint64_t answered = 0;
  for (;;) {
    std::unique_lock lock(mutex_);
    called_.wait(lock, [&] { return closing_ || (job_ != nullptr && calls_ != answered && helper.fit); });
    if (closing_) return;
    answered = calls_;
    Job& job = *job_;
    ++joined_;
    working_.fetch_add(1);
    lock.unlock();

    race_point(RacePoint::kSteal);
    job.help(helper.tracer);
    working_.fetch_sub(1);
    race_point(RacePoint::kSteal);
    finished_.wake_all();
  }
}

}  // namespace tally
