#pragma once

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "support/test_heap.h"

namespace tally::test {

// The test's watchdog ends a wait that would never finish.
void wait_until(const auto& holds) {
  while (!holds()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

inline std::string text_of(char* malloced) {
  const std::unique_ptr<char, decltype(&std::free)> owner(malloced, std::free);
  require(malloced != nullptr);
  return malloced;
}

// Empty if there is no such file.
inline std::string contents_of(const std::string& path) {
  std::string text;
  std::ifstream file(path);
  std::getline(file, text, '\0');
  return text;
}

inline int timer_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (contents_of(task.path() / "comm") == "tally-timer\n") ++count;
  }
  return count;
}

}  // namespace tally::test
