#pragma once

#include <tally/collect.h>
#include <tally/roots.h>

#include <algorithm>
#include <memory_resource>
#include <vector>

#include "base/os.h"
#include "gc/allowance.h"
#include "gc/config.h"
#include "gc/conservative.h"
#include "gc/ephemerons.h"
#include "gc/external_space.h"
#include "gc/finalizers.h"
#include "gc/handles.h"
#include "gc/held_objects.h"
#include "gc/object_finder.h"
#include "gc/pins.h"
#include "gc/remembered_set.h"
#include "gc/stacks.h"
#include "gc/type_table.h"
#include "gc/weak_handles.h"
#include "gc/weak_table.h"
#include "gc/world.h"
#include "mem/books.h"
#include "mem/metadata.h"
#include "mem/spaces.h"

namespace tally {

// What the mutators and the collector's parts all work on.
struct HeapState {
  HeapState(Os& system, const GcConfig& options, Allowance allowed) noexcept
      : os(system),
        config(options),
        cpus(allowed.cpus),
        limit_bound(std::move(allowed.bound)),
        books(allowed.limit_bytes) {}

  [[nodiscard]] std::uint64_t uptime_ns() const noexcept { return monotonic_ns() - created_ns; }

  [[nodiscard]] tally_limit_info limit_info() const noexcept {
    const std::uint64_t bytes = books.limit();
    if (limit_was_set.load()) return {bytes, TALLY_LIMIT_CALL, bytes, ""};
    return {bytes, limit_bound.source, limit_bound.bytes, limit_bound.path.c_str()};
  }

  void release_cached_from_any_thread(std::uint64_t bytes) noexcept {
    const auto no_collection = world.exclude_collection();
    spaces.release_cached(bytes);
  }

  Os& os;
  const GcConfig config;
  const unsigned cpus;
  const MemoryBound limit_bound;
  std::atomic<bool> limit_was_set = false;
  const std::uint64_t created_ns = monotonic_ns();
  Books books;
  Spaces spaces{os, books};
  Metadata metadata{os, books, &spaces};
  TypeTable types{metadata};
  World world{books, metadata, spaces.chunk_map(), cpus};
  RememberedSet remembered{metadata};
  Handles handles{metadata};
  WeakTable weak;                    // Its objects die once no finalizer needs them.
  WeakTable weak_before_finalizers;  // And these as soon as they are unreachable.
  Backing records{os, books, spaces};
  ExternalSpace external{records, weak};
  WeakHandles weak_handles{records, weak_before_finalizers};
  Finalizers finalizers{records, weak_before_finalizers};
  Pins pins{records};
  Stacks stacks{records, weak};
  bool scans_threads = false;  // Set before the first mutator attaches.

  // The state of one collection.
  Ephemerons ephemerons{*this, metadata};
  HeldObjects held{metadata};
  ObjectFinder finder{spaces};

  // Changed under `world.exclude_collection`.
  std::pmr::vector<Callback<tally_roots_fn>> root_callbacks{&metadata};
  std::pmr::vector<Callback<tally_roots_fn>> weak_callbacks{&metadata};
  std::pmr::vector<ScannedRange> scanned_ranges{&metadata};
  std::pmr::vector<Callback<tally_listener_fn>> listeners{&metadata};
};

}  // namespace tally
