#include "mem/bump_space.h"

#include <algorithm>
#include <mutex>

namespace tally {
namespace {

// A sample reads every stack. With more than this many, samples thin out, so that their mean cost stays the same.
constexpr std::uint64_t kStacksPerSample = 8;

}  // namespace

BumpSpace::~BumpSpace() {
  for (BumpStack* stack = newest_.exchange(nullptr); stack != nullptr;) {
    stack->release();
    backing_.metadata.destroy(*std::exchange(stack, stack->links().older));
  }
}

BumpStack* BumpSpace::try_create(std::uint64_t max_depth) noexcept {
  std::unique_lock lock(mutex_);
  BumpStack* stack = idle_;
  if (stack != nullptr) {
    idle_ = stack->links().next_idle;
  } else {
    lock.unlock();  // Making room may wait for a collection.
    stack = backing_.try_create<BumpStack>(*this);
    if (stack == nullptr) return nullptr;
    lock.lock();
    stack->links().older = newest_.load(std::memory_order_relaxed);
    newest_.store(stack, std::memory_order_release);  // Release: pairs with `read`, and publishes the stack.
    stacks_.fetch_add(1, std::memory_order_relaxed);
    backing_.books.expect_record();
  }
  stack->set_max_depth(max_depth);
  return stack;
}

void BumpSpace::destroy(BumpStack& stack) noexcept {
  sample_peak();
  stack.release();
  const std::scoped_lock lock(mutex_);
  stack.links().next_idle = std::exchange(idle_, &stack);
}

void BumpSpace::free_spares() noexcept {
  for (BumpStack* stack = newest_.load(std::memory_order_acquire); stack != nullptr; stack = stack->links().older) {
    stack->free_spares();
  }
}

void BumpSpace::sample_peak() noexcept {
  const std::uint64_t stacks = stacks_.load(std::memory_order_relaxed);
  if (stacks <= 1) return;
  if (stacks > kStacksPerSample &&
      sample_requests_.fetch_add(1, std::memory_order_relaxed) % divide_up(stacks, kStacksPerSample) != 0) {
    return;
  }
  // Other threads' stacks are read one after another, so their sum may never have been there at once.
  const Reading now = read(kind_);
  peak_.raise_to(std::min((now.allocated - now.freed).bytes, backing_.books.committed(kind_)));
}

CountSource::Reading BumpSpace::read(tally_space /*space*/) const noexcept {
  Reading sum;
  sum.peak_bytes = peak_.get();
  for (BumpStack* stack = newest_.load(std::memory_order_acquire); stack != nullptr; stack = stack->links().older) {
    const Reading part = stack->read();
    sum.allocated += part.allocated;
    sum.freed += part.freed;
    sum.peak_bytes = std::max(sum.peak_bytes, part.peak_bytes);
  }
  return sum;
}

}  // namespace tally
