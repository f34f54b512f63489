#include "harness/measure.h"

#include <chrono>
#include <future>
#include <vector>

namespace tally::bench {

Measurement time_threads(unsigned threads, const std::function<std::uint64_t()>& body) {
  auto start = std::chrono::steady_clock::now();
  std::vector<std::future<std::uint64_t>> others;
  for (unsigned i = 1; i < threads; i++) others.push_back(std::async(std::launch::async, body));
  Measurement result;
  result.checksum = body();
  for (auto& other : others) result.checksum += other.get();
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

}  // namespace tally::bench
