#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "snapshot/writer.h"
#include "stats/output_file.h"

struct tally_heap;

namespace tally {

// A heap's snapshots, and the one that `--mem-snapshot` asks for. That one is written once, by the first of the three
// occasions below, and its failures go to stderr.
class Snapshots {
 public:
  Snapshots(tally_heap& heap, HeapState& state) noexcept : series(state), heap_(heap) {}

  // As OutputFile's.
  [[nodiscard]] tally_status open(const std::string& pattern);

  // Collects. `cause` is for the file's header.
  void write_if_due(MutatorState& self, std::string_view cause) noexcept;
  // Once the reports are written. It lets go of all that was the VM's.
  void write_at_destroy() noexcept;
  // The VM's state is unknown and other threads may be running, so only a heap with no objects can be written.
  void write_at_exit() noexcept;

  void after_fork_in_child() noexcept {
    is_due_.store(false);
    file_.close();
  }

  snapshot::Series series;

 private:
  [[nodiscard]] bool try_write_if_empty(std::string_view cause) noexcept;
  template <class Write>
  void write_once(Write write) noexcept;

  tally_heap& heap_;
  OutputFile file_{OutputFile::Mode::kExclusive, "snapshot"};
  std::atomic<bool> is_due_ = false;  // Whoever clears it has the file.
};

}  // namespace tally
