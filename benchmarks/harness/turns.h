// The clock, and the order in which things that are compared run.
#pragma once

#include <chrono>
#include <vector>

namespace tally::bench {

double nanoseconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

// Calls `measure(contender)` once a round for each, so that a slow spell of the machine hits them all. Gives the
// results by contender, then by round.
auto take_turns(std::size_t contenders, unsigned rounds, const auto& measure) {
  std::vector<std::vector<decltype(measure(contenders))>> results(contenders);
  for (unsigned round = 0; round < rounds; round++) {
    for (std::size_t turn = 0; turn < contenders; turn++) {
      // Each round starts with the next contender, and odd ones run backwards, so none always follows the same other.
      const std::size_t contender = (round + (round % 2 == 0 ? turn : contenders - turn)) % contenders;
      results[contender].push_back(measure(contender));
    }
  }
  return results;
}

}  // namespace tally::bench
