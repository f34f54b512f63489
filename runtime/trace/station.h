#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/fork_gate.h"
#include "base/os.h"
#include "gc/type_table.h"
#include "trace/config.h"
#include "trace/queue.h"

namespace tally::trace {

// One trace, from its start to its stop.
struct Session {
  std::uint32_t id = 0;  // From 1, in each heap.
  std::uint64_t began_ns = 0;
  Settings settings;
  Queue* queue = nullptr;

  [[nodiscard]] std::uint64_t time_us() const { return (monotonic_ns() - began_ns) / 1000; }
};

// What a heap's recorder shares with the threads' probes.
struct Station {
  explicit Station(const TypeTable& heap_types) noexcept : types(heap_types) {}

  const TypeTable& types;
  const std::uint64_t serial = next_serial();  // No other in the process ever has it.
  std::atomic<std::uint32_t> running = 0;      // The session's id, or zero.
  std::atomic<bool> vm_collects = false;

  Mutex mutex;
  Session latest;
  std::uint64_t joined = 0;          // How many probes have joined it.
  std::shared_ptr<const bool> life;  // Probes outlive their heap, and watch this to learn of its end.

 private:
  static std::uint64_t next_serial() noexcept {
    static constinit std::atomic<std::uint64_t> last = 0;
    return ++last;
  }
};

}  // namespace tally::trace
