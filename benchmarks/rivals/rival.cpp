#include "rivals/rival.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace tally::bench {

void fail(std::string_view cause) {
  fmt::print(stderr, "tally-bench: {}\n", cause);
  std::fflush(stdout);
  std::_Exit(1);  // Other threads may still be running the workload.
}

}  // namespace tally::bench
