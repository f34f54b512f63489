#include "harness/measure.h"

#include <future>
#include <vector>

#include "harness/turns.h"

namespace tally::bench {

Measurement time_threads(unsigned threads, const std::function<std::uint64_t()>& body) {
  Measurement result;
  const double nanoseconds = nanoseconds_of([&] {
    std::vector<std::future<std::uint64_t>> others;
    for (unsigned i = 1; i < threads; i++) others.push_back(std::async(std::launch::async, body));
    result.checksum = body();
    for (auto& other : others) result.checksum += other.get();
  });
  result.seconds = nanoseconds / 1e9;
  return result;
}

}  // namespace tally::bench
