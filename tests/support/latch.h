#pragma once

#include <latch>

namespace tally::test {

// libstdc++ may see the count reach zero in code that TSan does not instrument. So a wait ends with a load that it
// does.
class Latch : private std::latch {
 public:
  using latch::count_down;
  using latch::latch;

  void await() const {
    while (wait(), !try_wait()) {
    }
  }
};

}  // namespace tally::test
