// A linked FIFO queue: every object lives long enough to grow old, and then dies.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
struct Queue {
  static constexpr std::size_t kLength = 650'000;
  static constexpr std::size_t kSteps = 50'000'000;

  static std::uint64_t peak_live_bytes(double scale) { return scaled(kLength, scale) * sizeof(Cell<M>); }

  static std::uint64_t run(M m, double scale) {
    define<Cell<M>>(m);
    Cell<M>* head = Cell<M>::create(m, 0);
    Cell<M>* tail = head;
    Root head_root(m, head);
    Root tail_root(m, tail);
    std::size_t length = scaled(kLength, scale);
    std::size_t steps = scaled(kSteps, scale);
    std::uint64_t checksum = 0;
    for (std::size_t i = 1; i < steps; i++) {
      Cell<M>* cell = Cell<M>::create(m, i);
      m.store(tail, tail->next, cell);
      tail = cell;
      if (i < length) continue;
      Cell<M>* oldest = head;
      checksum += oldest->number;
      head = oldest->next;
      oldest->next = nullptr;  // A conservative collector that found a dead cell would keep every later one.
      m.release(oldest);
    }
    return checksum;
  }
};

const Registration<Queue> kRegistration("queue", "a linked FIFO queue of 21 MB");

}  // namespace
}  // namespace tally::bench
