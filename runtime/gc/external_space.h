#pragma once

#include <tally/external.h>

#include <atomic>
#include <cstdint>

#include "base/waiting.h"
#include "gc/weak_table.h"
#include "mem/backing.h"
#include "mem/count.h"

struct tally_external : tally::WeakEntry {
  std::uint64_t bytes = 0;
  tally_release_fn release = nullptr;
  void* data = nullptr;
};

namespace tally {

// The `external` space's footprint now, and the lowest that it has been since the last collection and the last full
// one.
struct ExternalLevels {
  std::uint64_t now = 0, after = 0, live = 0;
};

// The `external` space: bytes that are declared, and those tied to an owner.
class ExternalSpace final : private WeakClient {
 public:
  ExternalSpace(Backing& backing, WeakTable& weak) noexcept : backing_(backing), weak_(weak) {}

  // For running mutators. They fail at the limit.
  [[nodiscard]] bool try_declare(std::uint64_t bytes) noexcept;
  [[nodiscard]] tally_external* try_tie(Address owner, std::uint64_t bytes, tally_release_fn release,
                                        void* data) noexcept;
  [[nodiscard]] bool try_resize(tally_external& tie, std::uint64_t bytes) noexcept;
  void untie(tally_external& tie) noexcept;

  // From any thread. False if the outstanding declarations cannot include one of this size.
  [[nodiscard]] bool try_retract(std::uint64_t bytes) noexcept;
  [[nodiscard]] ExternalLevels levels() const noexcept;

  // With the world stopped, after the weak table's sweep.
  void note_collection(bool full) noexcept;
  // With the world stopped.
  template <class Visit>
  void for_each_tie(Visit visit) const {
    weak_.for_each([&](const WeakEntry& entry) {
      if (entry.client == this) visit(static_cast<const tally_external&>(entry));
    });
  }
  // Calls back for the owners that have died. With the world running, and no lock held.
  void run_releases() noexcept;
  // For the heap's end. The books keep these bytes, so that the last report shows them.
  void release_all() noexcept;

 private:
  void died(WeakEntry& entry) noexcept override;

  void unbook(std::uint64_t bytes) noexcept;
  void lower_levels() noexcept;

  Backing& backing_;
  WeakTable& weak_;
  bool is_ending_ = false;
  // Relaxed: they only time collections, and a race between two frees leaves either's figure.
  std::atomic<std::uint64_t> after_ = 0, live_ = 0;
  std::atomic<WeakEntry*> dead_ = nullptr;  // Waiting for their callbacks.
  BriefMutex mutex_;
  Count declared_;
};

}  // namespace tally
