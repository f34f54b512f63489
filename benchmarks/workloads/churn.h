#pragma once

#include "workloads/toolkit.h"

namespace tally::bench {

// Allocates `count` cells. Each is read, and dies, once the next exists, as a VM's temporaries do.
template <Mutator M>
[[gnu::noinline]] std::uint64_t churn(M m, std::size_t count) {
  Cell<M>* last = Cell<M>::create(m, 0);
  Root root(m, last);
  std::uint64_t checksum = 0;
  for (std::size_t i = 1; i < count; i++) {
    Cell<M>* cell = Cell<M>::create(m, i);
    asm volatile("" : "+r"(cell) : : "memory");  // Or the compiler would drop the stores, and glibc's calls too.
    checksum += last->number;
    m.release(last);
    last = cell;
  }
  m.release(last);
  return checksum;
}

}  // namespace tally::bench
